#!/usr/bin/env bats
# `ptxrun warm`. That a run under it behaves as a cold one is also tested by running the other files
# under it: `make test WARM=1`.
# shellcheck disable=SC2016,SC2154 # `$` is meant for the inner shell; bats sets $stderr

load helpers
load harness
load standin

# warm_exits STATUS SCRIPT
warm_exits() {
    exits "$1" timeout 60 "$PTXRUN" warm -- bash -ec "$2"
}

contexts_are() {
    traced "$1" cuDevicePrimaryCtxRetain
}

# The workers of the server $1, which has one other child.
workers_of() {
    local child
    for child in $(children_of "$1"); do
        if grep -qs warm-worker "/proc/$child/cmdline"; then echo "$child"; fi
    done
}

@test "plain runs, test, bench and inspect all share one context" {
    use_standin
    launch_spec a.ini fill 'y, 1'
    export HARNESS
    warm_exits 0 'for i in 1 2 3; do "$PTXRUN" a.ini; done; "$PTXRUN" test a.ini
        "$PTXRUN" bench a.ini --samples 8; "$PTXRUN" inspect "$HARNESS"; "$PTXRUN" a.ini --device cpu'
    stdout_has '1 passed' 'median'
    stderr_has 'pass: 1 launch on gpu:0' 'pass: 1 launch on cpu'
    contexts_are 1
}

@test "the command keeps its words, streams, exit status and signal" {
    exits 7 "$PTXRUN" warm sh -c 'cat; echo "$1"; exit 7' sh --json <<<in
    stdout_is in --json
    warm_exits 143 'kill -TERM $$'
    warm_exits 0 'yes | head -n 1'
    [ -z "$stderr" ]
    run -127 "$PTXRUN" warm -- ./missing
    stdout_has "cannot run './missing'"
    SHELL=$(command -v bash) ptxrun_exits 3 warm -q --device gpu:7 <<<'echo "$PTXRUN_DEVICE"; exit 3'
    stdout_is gpu:7
}

@test "a run has its own folder, environment, umask and descriptors" {
    launch_spec one/a.ini fill 'y, x[0]' '[buffers]' 'x = i32[]: file("${f}", "csv")' '[vars]' \
        'f = "-"' '[output]' 'values = y' 'file = y.csv'
    warm_exits 0 '(cd one; umask 077; echo 4 | "$PTXRUN" a.ini -q)
        (umask 0; "$PTXRUN" one/a.ini -q -D f=<(echo 5) --save y=/dev/fd/9:bin 9>nine)
        PTXRUN_DEVICE=gpu:99 "$PTXRUN" one/a.ini <<<6 || echo "status $?"
        "$PTXRUN" - --print y -q -D f=/dev/fd/20 --out-dir two <one/a.ini 20< <(echo 7)'
    stdout_is 'status 4' 7 7 7 7
    [ "$(stat -c %a one/y.csv y.csv | xargs)" = '600 666' ]
    [ "$(tail -qn 1 one/y.csv y.csv | xargs)" = '4 5' ]
    [ "$(od -An -td4 nine | xargs)" = '5 5 5 5' ]
}

@test "a module that is edited between runs is read again, and nothing of a run stays" {
    printf '%s\n' '.version 7.0' '.target sm_75' '.address_size 64' '.global .u32 calls = 100;' \
        '.visible .entry k(.param .u64 p) { .reg .b64 %a; .reg .b32 %v;' \
        'ld.param.u64 %a, [p]; atom.global.add.u32 %v, [calls], 1; st.global.u32 [%a], %v; ret; }' >k.in
    printf '%s\n' '[module]' 'file = k.ptx' '[buffers]' 'y = u32[1]' '[launch]' 'grid = 1' \
        'block = 1' 'params = y' >a.ini
    warm_exits 0 'text=$(<k.in)
        for v in {101..120}; do echo "${text/100/$v}" >k.ptx; "$PTXRUN" a.ini -q --print y; done
        "$PTXRUN" a.ini -q --print y'
    stdout_is {101..120} 120
}

@test "a fault or a timeout costs that run only" {
    use_standin
    launch_spec a.ini fill 'y, 1'
    warm_exits 0 'STANDIN_RESULT=700 "$PTXRUN" a.ini --no-check --no-rerun || echo $?; "$PTXRUN" a.ini
        STANDIN_RESULT=600 "$PTXRUN" a.ini --timeout 0.05 || echo $?; "$PTXRUN" a.ini; "$PTXRUN" a.ini'
    stdout_is 3 124
    contexts_are 3
}

@test "a run with other visible devices, other limits or another executable runs cold" {
    use_standin
    launch_spec a.ini fill 'y, 1'
    cp "$PTXRUN" other
    warm_exits 0 '"$PTXRUN" a.ini; CUDA_VISIBLE_DEVICES=0 "$PTXRUN" a.ini -v
        (ulimit -f 9999; "$PTXRUN" a.ini); ./other test a.ini; echo "$PTXRUN_WARM" >name'
    stderr_has 'running cold'
    contexts_are 4
    PTXRUN_WARM=$(<name) ptxrun_exits 0 a.ini
}

@test "a shell that changes the library path gets a warm worker too" {
    use_standin
    launch_spec a.ini fill 'y, 1'
    warm_exits 0 '"$PTXRUN" a.ini; LD_LIBRARY_PATH+=:/nowhere; for i in 1 2 3; do "$PTXRUN" a.ini; done'
    contexts_are 2
}

@test "parallel runs each get their own answer, and a pipeline does not wait for itself" {
    launch_spec a.ini fill 'y, v' '[vars]' 'v = 0'
    passing big.ini '[buffers]' 'x = i32[100000]: i'
    passing last.ini '[buffers]' 'x = i32[]: file("-", "npy")' 'z = i32[1]: x[99999]'
    warm_exits 0 'seq 24 | xargs -P 6 -I{} "$PTXRUN" a.ini -q -D v={} --save y={}.csv
        "$PTXRUN" big.ini -q --save x=-:npy | "$PTXRUN" last.ini -q --print z'
    stdout_is 99999
    [ "$(tail -qn 1 {1..24}.csv)" = "$(seq 24)" ]
}

@test "no other run launches while a benchmark samples" {
    use_standin
    spec a.ini '[vars]' 'v = 1' '[launch]' 'kernel = insist' 'grid = 1' 'block = 1' 'params = v'
    export STANDIN_PARAMS=4
    warm_exits 0 'until [ -e over ]; do "$PTXRUN" a.ini -q -D v=2 --no-check; done &
        until grep -qs "^param 0 0x2" "$STANDIN_TRACE"; do :; done
        "$PTXRUN" bench a.ini --samples 400 --no-check; touch over; wait'
    # Its check may meet the others; all its samples are in one stretch.
    [ "$(grep '^param' "$STANDIN_TRACE" | uniq -c | awk '/0x1$/ && $1 > 400' | wc -l)" -eq 1 ]
    [ "$(grep '^param' "$STANDIN_TRACE" | uniq | grep -c 0x1)" -le 2 ]
}

# Sets $server, $worker and $client once a run is under way.
start_dawdling() {
    saying a.ini 'begun\n' '[buffers]' 'y = i32[4]' '[launch]' 'kernel = dawdle' 'grid = 1' \
        'block = 4' 'params = y, 4_000_000_000'
    passing b.ini
    "$PTXRUN" warm -- bash -c "$1" >out 2>err 3>&- &
    server=$!
    wait_until grep -q begun out
    worker=$(workers_of "$server")
    wait_until test -s client
    client=$(<client)
}

@test "killing a run ends its work, and the next run goes on" {
    start_dawdling '"$PTXRUN" a.ini & echo $! >client; wait $!; "$PTXRUN" b.ini'
    kill -KILL "$client"
    wait "$server"
    has_ended "$worker"
}

@test "when warm is killed or its command ends, nothing stays" {
    start_dawdling '"$PTXRUN" a.ini & echo $! >client; wait'
    kill -KILL "$server"
    wait_until has_ended "$worker"
    wait_until has_ended "$client"
    rm out client
    start_dawdling '"$PTXRUN" a.ini & echo $! >client; wait'
    kill -TERM "$server"
    wait "$server" || [ $? -eq 143 ]
    has_ended "$worker"
    wait_until grep -q 'warm. ended during this run' err
    folder_holds . a.ini b.ini client err out
}

@test "another user's process gets no worker" {
    need setpriv python3
    [ "$(id -u)" -eq 0 ] || skip 'needs root, to be another user'
    cat >knock.py <<'END'
import os, socket, struct
name = next(line.split()[-1] for line in open("/proc/net/unix") if os.environ["PTXRUN_WARM"] in line)
client = socket.socket(socket.AF_UNIX)
client.connect("\0" + name[1:])
client.settimeout(3)
print(struct.unpack("i", client.recv(4))[0], len(client.recv(4)))
END
    warm_exits 0 'PATH=/usr/bin:$PATH setpriv --reuid=65534 python3 - <knock.py'
    stdout_is '-1 0'
}

@test "on a GPU: a fault, then right answers" {
    need_gpu
    faulting a.ini
    passing b.ini
    warm_exits 0 'for flag in --check --no-check; do "$PTXRUN" a.ini $flag || echo $?; "$PTXRUN" b.ini; done'
    stdout_is 3 3
}
