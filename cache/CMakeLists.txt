kgen_add_component(kgen_cache kgen_support)

# hiredis and OpenSSL are opened when a remote is first used, so the build needs neither.
option(KGEN_REDIS "Support Redis and Valkey as a shared cache" ON)
if(KGEN_REDIS)
  target_compile_definitions(kgen_cache PUBLIC KGEN_HAS_REDIS)
endif()
