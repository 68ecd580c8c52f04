# Sourced after setup.sh by the scripts that start MPI's jobs. Installs Open MPI if it is missing, and builds the modules.
install_build_packages libopenmpi-dev openmpi-bin iproute2
build=${LUAGPU_SPEC_BUILD:-build}
build_module "$build"
export LUA_CPATH_5_4="$PWD/$build/?.so;;"

# Jobs run as any user, with more ranks than cores, and on this machine alone.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo PMIX_MCA_ptl_base_if_include=lo

# Runs a command where there is no other interface. Open MPI talks only over those that it is told to, but listens on all.
on_loopback() {
  local isolated=(unshare --net --map-root-user sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' sh)
  if ! "${isolated[@]}" true 2>/dev/null; then
    echo "This user cannot make a network namespace, so Open MPI will listen on every interface." >&2
    isolated=()
  fi
  "${isolated[@]}" "$@"
}
