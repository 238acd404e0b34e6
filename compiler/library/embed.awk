# Writes the .dsl files named on the command line as the table of stage/embedded.h.
BEGIN {
    print "#include \"stage/embedded.h\"\n\nconst EmbeddedFile embedded_library[] = {"
    for (i = 1; i < ARGC; i++) {
        name = ARGV[i]
        sub(/^compiler\/library\//, "", name)
        printf "    {\"%s\", \"\"\n", name
        while ((getline line < ARGV[i]) > 0) {
            gsub(/[\\"]/, "\\\\&", line)
            printf "     \"%s\\n\"\n", line
        }
        print "    },"
    }
    print "    {0, 0},\n};"
}
