#!/usr/bin/env bats
# Data files from end to end. The formats' details are in datafile_test.c and table_test.c.

load helpers
load harness

# data_spec LINE...: d.ini with these lines in [buffers], and a launch that touches nothing.
data_spec() {
    spec d.ini '[types]' 'Body = { f32 pos[3], f64 mass, bf16 tag }' '[launch]' 'kernel = insist' \
        'grid = 1' 'block = 1' 'params = 1' '[buffers]' "$@"
}

# numpy_holds CONDITION...: each is true in Python, with `np` imported.
numpy_holds() {
    local python condition
    for python in python3 /usr/bin/python3 ''; do
        [ -n "$python" ] || skip 'needs NumPy'
        "$python" -c 'import numpy' 2>/dev/null && break
    done
    for condition; do
        "$python" -c "import numpy as np; assert $condition" || fail "not true: $condition" || return
    done
}

@test "NumPy reads what is written" {
    data_spec 'h = bf16[2, 2]: i + 0.5' 'v = short3[2]: {i, 2, -3}' 'c = bool[2]: i' \
        'b = Body[2]: {[i, 2, 3], 4.5, 6}' \
        '[output]' 'values = c, 2*i + 1' 'file = two.npy' '[output]' 'values = c, v' 'file = v.csv'
    ptxrun_exits 0 d.ini --save h=h.npy --save v=v.npy --save b=b.npy
    numpy_holds 'np.load("h.npy").tolist() == [[0.5, 1.5], [2.5, 3.5]]' \
        'np.load("v.npy").tolist() == [[0, 2, -3], [1, 2, -3]]' \
        '(b := np.load("b.npy"))["pos"][1].tolist() == [1, 2, 3] and b["tag"][0] == 6' \
        'np.load("two.npy")["2*i + 1"].tolist() == [1, 3]' \
        'np.loadtxt("v.csv", delimiter=",", skiprows=1)[1].tolist() == [1, 1, 2, -3]'
}

@test "an array passes through a pipe in each format" {
    data_spec 'x = f32[3]: i / 4'
    mv d.ini first.ini
    local format
    for format in npy bin csv; do
        data_spec "x = f32[]: file(\"-\", \"$format\")"
        ptxrun_exits 0 d.ini --print x < <("$PTXRUN" first.ini -q --save "x=-:$format")
        stdout_is 0 0.25 0.5
    done
}

@test "an endless input is refused" {
    data_spec 'x = u8[4]: file("-", "bin")'
    ptxrun_exits 2 d.ini < <(yes)
    stderr_has 'goes on past'
    ptxrun_exits 2 bench d.ini < <(printf 1234)
    stderr_has 'not from standard input'
    data_spec 'x = u8[]: file("/dev/zero", "bin")'
    ptxrun_exits 2 d.ini
    stderr_has 'it is a device'
}

@test "a spreadsheet's file is read from a path with spaces and accents" {
    printf '\xEF\xBB\xBFMesures;\r\nx;y\r\n1,5;-2\r\n;\r\n' >'données 1.csv'
    data_spec 'p = float2[]: file("données 1.csv")'
    ptxrun_exits 0 d.ini --print p
    stdout_is '{1.5, -2}'
}

@test "a mistake in a data file names its line, or the spec's" {
    printf '1\n2\nthree\n' >x.csv
    data_spec 'x = f32[]: file("x.csv")'
    ptxrun_exits 2 d.ini
    stderr_has "x.csv:3: error: 'three' in column 1 is not a number"
    data_spec "x = f32[3, 2]: file('$DATA/npy/f4.npy')"
    ptxrun_exits 2 d.ini
    stderr_has 'd.ini:11' 'transpose the data'
}

@test "the column numbers of pandas do not pass for data" {
    printf '0,1\n0.5,2.0\n' >x.csv
    data_spec 'x = f32[]: file("x.csv")'
    ptxrun_exits 2 d.ini
    stderr_has 'x.csv:1: error: this row could be data' 'declare the count'
    data_spec 'x = f32[2]: file("x.csv")'
    ptxrun_exits 0 d.ini --print x
    stdout_is 0.5 2
}

@test "a picture takes no 'where'" {
    data_spec 'x = f32[2, 2]' '[output]' 'values = x' 'where = i > 0' 'file = x.png'
    ptxrun_exits 2 d.ini
    stderr_has 'a picture needs every pixel'
}

@test "a large file is converted on all cores, in order" {
    data_spec 'x = f64[1500, 1000]: i'
    ptxrun_exits 0 d.ini --save x=x.npy
    data_spec 'x = i32[]: file("x.npy")' '[expect x]' 'equals = i' 'vacuous = true'
    PTXRUN_THREADS=4 ptxrun_exits 0 d.ini
}
