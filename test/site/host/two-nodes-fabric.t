#!/bin/bash
# MPI workloads run between the LWKs of two guests, on the libfabric provider and soft RoCE.
# timeout: 1200
FABRIC=llc WORKLOADS=${WORKLOADS-messages lammps netpipe} exec "${0%/*}/two-nodes.t"
