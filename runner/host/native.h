// The child's side of a call to C or C++: ptxrun itself, started under another name.
#ifndef PTXRUN_HOST_NATIVE_H
#define PTXRUN_HOST_NATIVE_H

#define NATIVE_CALLER_NAME "ptxrun-host"

// `argument` is the offset of the request; see host/region.h.
_Noreturn void native_call_and_exit(const char *argument);

#endif
