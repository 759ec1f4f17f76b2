add_cases(arm64 processor)
add_probe(marked arm64/marked.S -static -nostdlib)
add_probe(marked-pie arm64/marked.S -static-pie -nostdlib)
add_dependencies(guest-processor guest-marked guest-marked-pie)
