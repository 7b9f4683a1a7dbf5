#include "tests/unit/support.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/litter.h"
#include "base/outfile.h"

static void a_signal_removes_what_is_not_forgotten(void **state)
{
    static const char UNFINISHED[] = "unfinished";
    static const char FINISHED[] = "finished";
    Error error;
    assert_int_equal(chdir(*state), 0);
    assert_true(outfile_save(NULL, UNFINISHED, "", 0, &error));
    assert_true(outfile_save(NULL, FINISHED, "", 0, &error));
    pid_t child = fork();
    if (child == 0) {
        litter_add(FINISHED);
        litter_add(UNFINISHED);
        litter_forget(FINISHED);
        raise(SIGTERM);
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert_int_equal(access(UNFINISHED, F_OK), -1);
    assert_int_equal(access(FINISHED, F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_signal_removes_what_is_not_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
