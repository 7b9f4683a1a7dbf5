// Runs a command and prints its peak resident memory in kB. A process starts with the peak of the
// one that forked it, so a small figure cannot be measured straight from Python.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count < 2)
        return 2;
    pid_t child = fork();
    if (child == 0) {
        execv(words[1], words + 1);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child)
        return 2;
    printf("%ld\n", usage.ru_maxrss);
    return status != 0;
}
