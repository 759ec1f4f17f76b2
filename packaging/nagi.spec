# The distribution's flags and its stripping are for ordinary programs. The LWK and the proxy's threads do
# without glibc, and a dump is read with the image's own symbols.
%undefine _auto_set_build_flags
%global debug_package %{nil}
%global __strip /bin/true
%global _build_id_links none
# Each of these is loaded only into a program that has its MPI.
%global __requires_exclude_from /libprdma-.*

Name:           nagi
Version:        0.1.0
Release:        1%{?dist}
Summary:        Lightweight co-kernel for HPC nodes
License:        GPL-2.0-only
Source0:        nagi-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  cmake >= 3.25, gcc-c++, glibc-static, libstdc++-static, ninja-build, pkgconfig
BuildRequires:  boost-devel, cli11-devel, date-devel, fmt-devel, fuse3-devel, gmock-devel, gtest-devel, hwloc-devel
BuildRequires:  inih-devel, json-devel, kiss-fft-devel, kmod-devel, libcsv-devel, libicu-devel, libzstd-devel
BuildRequires:  elfutils-devel, numactl-devel, slurm-devel, sqlite-devel, sqlitecpp-devel, xxhash-devel, zlib-devel
BuildRequires:  libfabric-devel, mpich-devel, openmpi-devel, pmix-devel, rdma-core-devel
Requires:       libihk = %{version}-%{release}, nagi-comm = %{version}-%{release}, nagi-dkms = %{version}-%{release}
Recommends:     fuse3

%description
Nagi takes cores and memory from a running Linux, boots a small and silent
kernel on them, and runs unmodified Linux programs there.

%package dkms
Summary:        Source of Nagi's Linux module, for DKMS
Requires:       dkms, gcc, make
Recommends:     kernel-devel

%description dkms
DKMS builds the module for each kernel that has its headers installed.

%package -n libihk
Summary:        Library with which a job scheduler manages Nagi

%description -n libihk
It keeps the interface of IHK/McKernel's library.

%package -n libihk-devel
Summary:        Headers and pkg-config file of libihk
Requires:       libihk = %{version}-%{release}

%description -n libihk-devel
For building programs that use libihk.

%package comm
Summary:        LLC, its provider for libfabric, persistent RDMA for MPI, and libuti

%description comm
They move data while a program computes, and also work on plain Linux.

%package comm-devel
Summary:        Headers, manual pages and examples of LLC and libuti
Requires:       nagi-comm = %{version}-%{release}

%description comm-devel
For building programs that use LLC or libuti.

%package -n libxpmem
Summary:        Library that maps one process's memory into another

%description -n libxpmem
It has XPMEM's interface, and XPMEM's package of this name can replace it.

%package -n libxpmem-devel
Summary:        Header, manual page and pkg-config files of libxpmem
Requires:       libxpmem = %{version}-%{release}

%description -n libxpmem-devel
For building programs that use libxpmem.

%package slurm
Summary:        Slurm plugin for srun --lwk
Recommends:     nagi = %{version}-%{release}

%description slurm
It boots Nagi on the cores of a job step, runs the tasks there and gives the
cores back.

%prep
%setup -q

%build
# Each MPI has a folder of its own, and persistent RDMA is built only for those that are found.
export PKG_CONFIG_PATH=%{_libdir}/openmpi/lib/pkgconfig:%{_libdir}/mpich/lib/pkgconfig
parts=$(dirname */CMakeLists.txt tools/*/CMakeLists.txt | paste -sd ';')
cmake -G Ninja -B build -DPARTS="$parts" -DALL_PAGE_SIZES=ON \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
install -Dm 644 %{buildroot}%{_datadir}/nagi/nagi.conf %{buildroot}%{_sysconfdir}/nagi.conf
install -Dm 644 %{buildroot}%{_datadir}/nagi/plugstack/nagi.conf \
    %{buildroot}%{_sysconfdir}/slurm/plugstack.conf.d/nagi.conf
rm -r %{buildroot}%{_datadir}/nagi

# Installing must not take a machine's cores, and upgrading must not end its jobs.
%post
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi

# Without the commands, nothing could give a partition back. One that was booted by hand and still has
# jobs stops the removal.
%preun
if [ "$1" = 0 ]; then
    if [ -d /run/systemd/system ]; then systemctl disable --now nagi.service || :; fi
    if [ -e /dev/mcd0 ]; then %{_prefix}/sbin/mcstop+release.sh; fi
fi

# This runs after the old package's %%preun, which removes a module of the same version.
%posttrans dkms
dkms status nagi/%{version} | grep -q . || dkms add nagi/%{version}
for headers in /lib/modules/*/build/Makefile; do
    [ -e "$headers" ] || continue
    kernel=${headers#/lib/modules/}
    dkms install nagi/%{version} -k "${kernel%%%%/*}" || :
done

%preun dkms
dkms remove nagi/%{version} --all || :

%post -n libihk -p /sbin/ldconfig
%postun -n libihk -p /sbin/ldconfig
%post comm -p /sbin/ldconfig
%postun comm -p /sbin/ldconfig
%post -n libxpmem -p /sbin/ldconfig
%postun -n libxpmem -p /sbin/ldconfig

%files
%license LICENSE
%doc README.md CHANGELOG.md docs/*.md
%config(noreplace) %{_sysconfdir}/nagi.conf
%{_prefix}/bin/*
%{_prefix}/sbin/*
%{_prefix}/lib/nagi
%{_prefix}/lib/systemd/system/nagi.service
%{_prefix}/lib/udev/rules.d/60-nagi.rules
%dir %{_prefix}/libexec/nagi
%{_prefix}/libexec/nagi/mc*
%{_datadir}/bash-completion/completions/*
%{_mandir}/man[18]/*
%{_mandir}/man3/libihk.3*

%files dkms
%{_prefix}/src/nagi-%{version}

%files -n libihk
%{_libdir}/libihk.so.*

%files -n libihk-devel
%{_includedir}/ihk*
%{_includedir}/nagi
%{_libdir}/libihk.so
%{_libdir}/pkgconfig/ihk.pc

%files comm
%{_libdir}/libllc.so.*
%{_libdir}/libuti.so.*
%{_libdir}/libfabric/libllc-fi.so
%{_prefix}/lib/prdma
%{_mandir}/man7/fi_llc.7*

%files comm-devel
%{_includedir}/{llc,uti}.h
%{_libdir}/lib{llc,uti}.so
%{_libdir}/pkgconfig/{llc,uti}.pc
%{_mandir}/man3/{llc,uti}.3*
%{_datadir}/doc/llc

%files -n libxpmem
%{_libdir}/libxpmem.so.*

%files -n libxpmem-devel
%{_includedir}/xpmem.h
%{_libdir}/libxpmem.so
%{_libdir}/pkgconfig/*xpmem.pc
%{_mandir}/man3/xpmem.3*

%files slurm
%config(noreplace) %{_sysconfdir}/slurm/plugstack.conf.d/nagi.conf
%dir %{_prefix}/libexec/nagi
%{_prefix}/libexec/nagi/run-task
%{_prefix}/libexec/nagi/spank.so
