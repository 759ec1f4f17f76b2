# The distribution's flags and its stripping are for ordinary programs. The LWK and the proxy's threads do
# without glibc, and a dump is read with the image's own symbols.
%undefine _auto_set_build_flags
%global debug_package %{nil}
%global __strip /bin/true
%global _build_id_links none

Name:           nagi
Version:        0.1.0
Release:        1%{?dist}
Summary:        Lightweight co-kernel for HPC nodes
License:        GPL-2.0-only
Source0:        nagi-%{version}.tar.gz
ExclusiveArch:  x86_64

BuildRequires:  cmake >= 3.25, gcc-c++, glibc-static, libstdc++-static, ninja-build, pkgconfig
BuildRequires:  boost-devel, cli11-devel, date-devel, fmt-devel, fuse3-devel, gmock-devel, gtest-devel, hwloc-devel
BuildRequires:  inih-devel, json-devel, kiss-fft-devel, kmod-devel, libcsv-devel, libicu-devel, libzstd-devel
BuildRequires:  elfutils-devel, numactl-devel, slurm-devel, sqlite-devel, sqlitecpp-devel, xxhash-devel, zlib-devel
Requires:       libihk = %{version}-%{release}, nagi-dkms = %{version}-%{release}
Recommends:     fuse3

%description
Nagi takes cores and memory from a running Linux, boots a small and silent
kernel on them, and runs unmodified Linux programs there.

%package dkms
Summary:        Source of Nagi's Linux module, for DKMS
BuildArch:      noarch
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

%package slurm
Summary:        Slurm plugin for srun --lwk
Recommends:     nagi = %{version}-%{release}

%description slurm
It boots Nagi on the cores of a job step, runs the tasks there and gives the
cores back.

%prep
%setup -q

%build
parts=$(dirname */CMakeLists.txt tools/*/CMakeLists.txt | paste -sd ';')
cmake -G Ninja -B build -DPARTS="$parts" -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib}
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
%{_mandir}/man*/*

%files dkms
%{_prefix}/src/nagi-%{version}

%files -n libihk
%{_libdir}/libihk.so.*

%files -n libihk-devel
%{_includedir}/*
%{_libdir}/libihk.so
%{_libdir}/pkgconfig/ihk.pc

%files slurm
%config(noreplace) %{_sysconfdir}/slurm/plugstack.conf.d/nagi.conf
%dir %{_prefix}/libexec/nagi
%{_prefix}/libexec/nagi/run-task
%{_prefix}/libexec/nagi/spank.so
