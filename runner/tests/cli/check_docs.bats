#!/usr/bin/env bats
# The checker of the manual fails where a page is wrong.
# shellcheck disable=SC2016 # the pages hold dollars and backquotes

load helpers

# page_exits STATUS LINE...
page_exits() {
    printf '%s\n' "${@:2}" >page.md
    exits "$1" "$ROOT/scripts/check-docs" page.md
}

@test "a session passes when its lines appear in order" {
    page_exits 0 '```console' '$ seq 10 14' 11 ... '1...' 14 '$ false' '$ echo $?' 1 '```'
    stdout_is 'ok - page.md:1'
}

@test "a missing line, a wrong order and a wrong status fail" {
    page_exits 1 '```console' '$ echo abc' 'a*' '```'
    stdout_has 'the output lacks: a*'
    page_exits 1 '```console' '$ seq 2' 2 1 '```'
    page_exits 1 '```console' '$ false' '```'
    page_exits 1 '```console' '$ true' '$ echo $?' 1 '```'
}

@test "a file serves later commands, and one that the project has must match" {
    page_exits 0 '<!-- file: a/b.txt -->' '```' hello '```' '```console' '$ cd a' '$ cat b.txt' hello '```'
    page_exits 1 '<!-- file: specs/saxpy.ini -->' '```ini' '[module]' '```'
}

@test "a whole spec is run, and a fragment is not" {
    page_exits 1 '```ini' '[module]' 'file = missing.ptx' '[launch]' '```'
    page_exits 0 '```ini' '[launch]' '```'
    stdout_is ''
}

@test "a block is skipped without the program it needs" {
    page_exits 0 '<!-- needs: no-such-program -->' '```console' '$ false' '```'
    stdout_has '# skip'
}

@test "a broken link fails" {
    page_exits 1 'See [this](nowhere.md#part) and [that](https://example.org).'
    stdout_is 'not ok - page.md links to what does not exist: nowhere.md'
}
