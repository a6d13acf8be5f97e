kgen_add_component(kgen_cache kgen_support)

# Only the headers are needed: both libraries are opened when a remote is first used.
option(KGEN_REDIS "Support Redis and Valkey as a shared cache, if hiredis and OpenSSL are found" ON)
if(KGEN_REDIS)
  find_path(KGEN_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
  find_path(KGEN_OPENSSL_INCLUDE_DIR openssl/hmac.h)
endif()
if(KGEN_REDIS AND KGEN_HIREDIS_INCLUDE_DIR AND KGEN_OPENSSL_INCLUDE_DIR)
  target_compile_definitions(kgen_cache PUBLIC KGEN_HAS_REDIS)
  target_include_directories(kgen_cache SYSTEM PRIVATE
    ${KGEN_HIREDIS_INCLUDE_DIR} ${KGEN_OPENSSL_INCLUDE_DIR})
else()
  message(STATUS "kgen: building without the Redis tier, which needs hiredis and OpenSSL")
endif()
