#include "worker/surroundings.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// In a worker. The placeholder stands under each number that no client uses; it can be neither read
// nor written.
static int placeholder = -1;
static int null_stream = -1;
static char **own_environment;

bool surroundings_capture(Surroundings *surroundings)
{
    Arena *arena = &surroundings->arena;
    surroundings->umask = umask(0);
    umask(surroundings->umask);
    for (char **variable = environ; *variable; variable++)
        *LIST_ADD(arena, &surroundings->environment) = *variable;
    *LIST_ADD(arena, &surroundings->environment) = NULL;

    DIR *open_files = opendir("/proc/self/fd");
    bool fits = open_files != NULL;
    for (const struct dirent *entry = NULL; fits && (entry = readdir(open_files));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] == '.' || fcntl(number, F_GETFD) != 0)
            continue; // one that closes on exec is this program's own
        *LIST_ADD(arena, &surroundings->numbers) = number;
        fits = number < CLIENT_DESCRIPTORS && surroundings->numbers.count < MOST_SENT_DESCRIPTORS;
    }
    if (open_files)
        closedir(open_files);
    return fits;
}

static void wire_surroundings(Wire *wire, Surroundings *surroundings)
{
    WIRE(wire, surroundings->umask);
    wire_strings(wire, &surroundings->environment);
    WIRE_EACH (wire, number, surroundings->numbers)
        WIRE(wire, *number);
}

// The descriptors follow the message, with the working folder last.
bool surroundings_send(int socket, Surroundings *surroundings)
{
    size_t count = surroundings->numbers.count;
    int descriptors[MOST_SENT_DESCRIPTORS];
    for (size_t i = 0; i < count; i++)
        descriptors[i] = surroundings->numbers.items[i];
    descriptors[count] = open(".", O_PATH | O_CLOEXEC);
    if (descriptors[count] < 0)
        return false;
    Wire wire = {0};
    wire_surroundings(&wire, surroundings);
    bool sent = message_send(socket, MESSAGE_SURROUNDINGS, &wire) &&
                descriptors_send(socket, descriptors, count + 1);
    close(descriptors[count]);
    return sent;
}

static int move_up(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, CLIENT_DESCRIPTORS);
    close(descriptor);
    return moved;
}

static bool vacate(int number)
{
    return (number <= STDERR_FILENO ? dup2(null_stream, number)
                                    : dup3(placeholder, number, O_CLOEXEC)) >= 0;
}

bool surroundings_reserve(int *kept)
{
    own_environment = environ;
    *kept = move_up(*kept);
    placeholder = move_up(open("/", O_PATH));
    null_stream = move_up(open("/dev/null", O_RDWR));
    bool ok = *kept >= 0;
    for (int number = 0; ok && number < CLIENT_DESCRIPTORS; number++)
        ok = vacate(number);
    return ok;
}

bool surroundings_enter(int socket, Surroundings *surroundings)
{
    Wire wire = {.arena = &surroundings->arena};
    MessageKind kind = MESSAGE_SURROUNDINGS;
    bool ok = message_receive(socket, &kind, &wire);
    if (ok)
        wire_surroundings(&wire, surroundings);
    text_free(&wire.bytes);
    size_t count = surroundings->numbers.count;
    int descriptors[MOST_SENT_DESCRIPTORS];
    own_environment = environ;
    if (!ok || !descriptors_receive(socket, descriptors, count + 1))
        return false;

    ok = fchdir(descriptors[count]) == 0;
    for (size_t i = 0; i <= count; i++) {
        ok = ok && (i == count || dup2(descriptors[i], surroundings->numbers.items[i]) >= 0);
        close(descriptors[i]);
    }
    umask(surroundings->umask);
    environ = (char **)surroundings->environment.items;
    return ok;
}

void surroundings_leave(Surroundings *surroundings)
{
    fflush(stdout);
    clearerr(stdout);
    clearerr(stderr);
    environ = own_environment;
    for (size_t i = 0; i < surroundings->numbers.count; i++)
        vacate(surroundings->numbers.items[i]);
    (void)!chdir("/"); // so that the client's folder can be unmounted
    arena_free(&surroundings->arena);
}
