kgen_add_pytest(includes)
