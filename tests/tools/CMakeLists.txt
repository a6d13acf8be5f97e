kgen_add_pytest(cli)
