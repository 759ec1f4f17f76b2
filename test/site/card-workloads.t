#!/bin/bash
# All workloads give the right answers on a card.
# arch: x86_64
# vm: --card 4,2048
# kernels: 6.12
# timeout: 3600
NAGI_DEVICE=1 TIMEOUT=900 exec "${0%/*}/../suites/workloads.t"
