// Files that must not outlive the process: unfinished ones, on a file system such as NFS where a
// file cannot be without a name. SIGINT, SIGTERM and SIGHUP remove them first. Thread-safe.
#ifndef PTXRUN_BASE_LITTER_H
#define PTXRUN_BASE_LITTER_H

// `path` is not copied, and is known again by its address.
void litter_add(const char *path);
void litter_forget(const char *path);
// Safe in a signal handler.
void litter_remove_all(void);

#endif
