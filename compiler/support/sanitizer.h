/* Under `make sanitize`, dslc instruments and links its programs to match its runtime. These are
 * the attribute of each function, LLVM's passes, and the option of the linker. */
#pragma once

#if defined DSL_SANITIZE
#define SANITIZER_ATTRIBUTE "sanitize_address"
#define SANITIZER_PASSES "asan"
#define SANITIZER_OPTION "-fsanitize=address,undefined"
#elif defined DSL_SANITIZE_THREADS
#define SANITIZER_ATTRIBUTE "sanitize_thread"
#define SANITIZER_PASSES "tsan-module,function(tsan)"
#define SANITIZER_OPTION "-fsanitize=thread"
#endif
