#!/bin/bash
# LLC's cases within a node, under the sanitizers: with Linux's copies between processes, and without.
. "${0%/*}/../lib/tap.sh"

for method in cma messages; do
    relay "$method" env LLC_COPY=$method "$NAGI_BUILD/test/guest/llc-sanitized"
done
done_testing
