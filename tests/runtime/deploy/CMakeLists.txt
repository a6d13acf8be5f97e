kgen_add_test(kgen_deploy_tests kgen::kgen)
add_dependencies(kgen_deploy_tests kgen_cli)
