/*
 * CLI11 has static objects, and brings in the streams and the locale. To construct those takes longer than all
 * the rest of mcexec, so options.cpp runs its constructors itself, and only if there are options.
 */
SECTIONS
{
    .parser_constructors : ALIGN(8)
    {
        parser_constructors = .;
        KEEP(*/options.cpp.o(.init_array))
        parser_constructors_end = .;
    }
}
INSERT BEFORE .init_array;
