add_cases(x86_64 wide)

# For cards.
add_cases(x86_64 clocks)
if(TARGET xpmem)
    add_cases(x86_64 across uti xpmem)
endif()
