// sync_with_stdio(false) gives cout a buffer of its own. This puts the same kind of buffer in the mapped file.
#include <ext/stdio_filebuf.h>
#include <iostream>
#include <new>

#include "area.h"

namespace {
struct Filebuf : __gnu_cxx::stdio_filebuf<char> {
  explicit Filebuf(sandpit_area &area) : stdio_filebuf(stdout, std::ios::out, sizeof area.cout_buffer) {
    _M_destroy_internal_buffer();
    _M_buf = area.cout_buffer;
    _M_set_buffer(-1);
    area.of_cout = {&_M_out_beg, &_M_out_cur};
  }
};
static_assert(sizeof(Filebuf) <= sizeof(sandpit_area::room_for_filebuf), "the room is too small");
}  // namespace

// The linker's --wrap joins these to std::ios_base::sync_with_stdio.
extern "C" bool __real__ZNSt8ios_base15sync_with_stdioEb(bool);

extern "C" bool __wrap__ZNSt8ios_base15sync_with_stdioEb(bool sync) {
  bool was = __real__ZNSt8ios_base15sync_with_stdioEb(sync);
  if (was && !sync && __sandpit_area) std::cout.rdbuf(new (__sandpit_area->room_for_filebuf) Filebuf(*__sandpit_area));
  return was;
}
