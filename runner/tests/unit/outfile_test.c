#include "tests/unit/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"

static Error error;

static void start_in(void **state)
{
    assert_int_equal(chdir(*state), 0);
    assert_true(outfile_save(NULL, "out/a", "old", 3, &error));
}

static void holds(const char *path, const char *expected)
{
    Text text = {0};
    assert_true(file_read(path, "file", 100, &text, &error));
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

static int entries_in(const char *path)
{
    DIR *folder = opendir(path);
    int count = -2;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void the_old_file_stands_until_the_commit(void **state)
{
    start_in(state);
    assert_int_equal(chmod("out/a", 0640), 0);
    OutFile *file = outfile_open("out", "a", &error);
    assert_true(outfile_write_at(file, 1, "ew", 2, &error) && outfile_write(file, "n", 1, &error));
    holds("out/a", "old");
    assert_true(outfile_commit(file, &error));
    holds("out/a", "new");
    struct stat status;
    assert_int_equal(stat("out/a", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(entries_in("out"), 1);
}

static void a_kill_leaves_the_old_file_and_no_litter(void **state)
{
    start_in(state);
    int probe = open("out", O_TMPFILE | O_RDWR, 0600);
    pid_t child = fork();
    if (child == 0) {
        outfile_write(outfile_open("out", "a", &error), "half", 4, &error);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    holds("out/a", "old");
    if (probe >= 0) {
        close(probe);
        assert_int_equal(entries_in("out"), 1);
    }
}

static void a_failed_write_leaves_the_old_file(void **state)
{
    start_in(state);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    bool saved = outfile_save("out", "a", "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(saved);
    assert_int_equal(error.status, STATUS_UNAVAILABLE);
    holds("out/a", "old");
    assert_int_equal(entries_in("out"), 1);
}

static void no_path_leaves_the_root(void **state)
{
    start_in(state);
    assert_int_equal(symlink("..", "out/up") | symlink("../missing", "out/dangling"), 0);
    char absolute[4096];
    snprintf(absolute, sizeof absolute, "%s/x", (const char *)*state);
    const char *paths[] = {"../x",      "new/../../x", "up/x", "dangling",
                           "../out2/x", absolute,      "..",   ""};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_false(outfile_check_path("out", paths[i], &error));
        assert_false(outfile_save("out", paths[i], "x", 1, &error));
        assert_int_equal(error.status, STATUS_INVALID);
    }
    assert_int_equal(entries_in("."), 1);
    assert_int_equal(entries_in("out"), 3);
}

static void links_within_the_root_are_followed_and_kept(void **state)
{
    start_in(state);
    assert_int_equal(symlink("a", "out/link") | symlink("out", "root") | symlink("loop", "loop"),
                     0);
    assert_true(outfile_save("root", "sub/../link", "new", 3, &error));
    holds("out/a", "new");
    assert_true(outfile_save("fresh", "größe 1/b", "b", 1, &error));
    holds("fresh/größe 1/b", "b");
    assert_false(outfile_save(NULL, "loop", "x", 1, &error));
    assert_false(outfile_save(NULL, "out", "x", 1, &error));
    assert_contains(error.message, "Is a directory");
}

static void a_pipe_is_written_in_place(void **state)
{
    start_in(state);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    OutFile *file = outfile_open(NULL, "pipe", &error);
    assert_false(outfile_can_seek(file));
    assert_true(outfile_write(file, "abc", 3, &error) && outfile_commit(file, &error));
    char received[4] = {0};
    assert_int_equal(read(reader, received, 3), 3);
    assert_string_equal(received, "abc");
    close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_old_file_stands_until_the_commit),
        scratch_test(a_kill_leaves_the_old_file_and_no_litter),
        scratch_test(a_failed_write_leaves_the_old_file),
        scratch_test(no_path_leaves_the_root),
        scratch_test(links_within_the_root_are_followed_and_kept),
        scratch_test(a_pipe_is_written_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
