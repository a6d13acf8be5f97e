#ifndef KGEN_EXPORT_H_
#define KGEN_EXPORT_H_

/* Marks what the shared library exports. Everything else is hidden. */
#define KGEN_API __attribute__((visibility("default")))

#endif
