// Marks a function whose loops are worth compiling once more for wide vectors. The loader picks
// the copy that the processor can run; other architectures, and -DPTXRUN_PORTABLE, get one copy.
// Use it on static functions only: compilers disagree on how the copies are named across files.
#ifndef PTXRUN_BASE_VECTORIZED_H
#define PTXRUN_BASE_VECTORIZED_H

#if !defined(__x86_64__) || defined(PTXRUN_PORTABLE) || defined(__clang_analyzer__)
#define VECTORIZED
#elif defined(__clang__) && __clang_major__ < 18
// These export the chooser of a static function, so equal names in two files would collide.
#define VECTORIZED
#elif defined(__clang__) || __GNUC__ < 12
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#endif

#endif
