# sh cmake/rock.sh CMAKE OPTION...: the rockspecs' build step. LuaRocks' own back end for CMake would use one core.
set -e
cmake=$1
shift
if ! command -v "$cmake" >/dev/null; then
  echo "lua-gpu needs CMake 3.18 or later, and '$cmake' was not found. Install the package cmake." >&2
  exit 1
fi
# An old cache may name another folder, compiler or Lua.
rm -f build.luarocks/CMakeCache.txt
"$cmake" -S . -B build.luarocks -DLUAGPU_EMBEDDING=OFF "$@"
"$cmake" --build build.luarocks --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
