# Turns pages of docs/ into the body of a man page, in scdoc's markup.
# A table becomes a list: each row's first cell is a term, and the others describe it.

function escaped(text) {
    gsub(/[\\*_]/, "\\\\&", text)
    return text
}

# Code and bold text become bold. A link keeps its text, and the name of the page it leads to.
function styled(text,    out, span, page) {
    while (match(text, /`[^`]+`|\*\*[^*`]+\*\*|\[[^][]+\]\([^() ]+\)/)) {
        out = out escaped(substr(text, 1, RSTART - 1))
        span = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        if (span ~ /^\[/) {
            page = span
            gsub(/^.*\]\(|(#.*)?\)$/, "", page)
            sub(/\]\([^() ]+\)$/, "", span)
            out = out styled(substr(span, 2)) (page == "" ? "" : " (" escaped(page) ")")
        } else {
            gsub(span ~ /^`/ ? "`" : "\\*\\*", "", span)
            out = out "*" escaped(span) "*"
        }
    }
    return out escaped(text)
}

# At the start of a line, these characters are scdoc's own.
function as_line(text) {
    text = styled(text)
    return text ~ /^[-#.;:[\]|`]/ ? "\\" text : text
}

function end_paragraph() {
    if (paragraph != "")
        print bullet as_line(paragraph)
    paragraph = bullet = ""
}

function table_row(line,    cells, count, i) {
    gsub(/\\\|/, "\001", line)
    count = split(line, cells, / *\| */)
    for (i = 2; i < count; i++) {
        gsub(/\001/, "|", cells[i])
        if (!in_table)
            titles[i] = cells[i]
        else if (i == 2)
            print "\n" as_line(cells[i])
        else if (cells[i] != "")
            print (i > 3 ? "\n" : "") "\t" as_line((count > 4 && i < count - 1 ? titles[i] ": " : "") cells[i])
    }
    in_table = 1
}

/^ *```/ { end_paragraph(); in_code = !in_code; print (in_code ? "\n" : "") "\t```"; next }
in_code { gsub(/\\/, "&&"); print "\t" $0; next }
/^<!--.*-->$/ { next }
/^\|[-:| ]+$/ { next }
/^\|/ { end_paragraph(); table_row($0); next }
{ in_table = 0 }
/^#+ / {
    end_paragraph()
    level = length($1)
    sub(/^#+ /, "")
    gsub(/`/, "")
    print "\n" (level > 2 ? "## " $0 : "# " (level == 1 && NR == 1 ? "DESCRIPTION" : toupper($0))) "\n"
    next
}
/^ *$/ { end_paragraph(); print ""; next }
/^ *(-|[0-9]+\.) / { end_paragraph(); bullet = $1 == "-" ? "- " : ". "; sub(/^ *[^ ]+ /, "") }
{ sub(/^ +/, ""); paragraph = paragraph (paragraph == "" ? "" : " ") $0 }
END { end_paragraph() }
