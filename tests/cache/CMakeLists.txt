kgen_add_test(cache_test kgen_cache)
