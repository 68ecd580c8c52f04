// Arrays that the host has borrowed. It may end a loan on any thread, even after lua_close, so that only puts
// the loan on a list, which the state takes at its next call.
#include "binding/arrays/exposure.h"
#include "binding/arrays/mirror.h"
#include "binding/c_api/api.h"

#include <stdatomic.h>
#include <stdlib.h>

struct luagpu_loan {
  Lender *lender;
  Storage *storage; // counted; not touched once the state has closed
  Keeper *keeper;
  luagpu_loan *next_ended;
  max_align_t extra[];
};

struct Lender {
  atomic_int holders;         // the state, and each loan
  luagpu_loan *_Atomic ended; // `closed` once nobody will take them
};

// Only its address is used.
static luagpu_loan closed;

static void lender_release(Lender *lender) {
  if (atomic_fetch_sub(&lender->holders, 1) == 1) {
    free(lender);
  }
}

static void loan_free(luagpu_loan *loan) {
  keeper_release(loan->keeper);
  lender_release(loan->lender);
  free(loan);
}

void luagpu_end_loan(luagpu_loan *loan) {
  if (!loan) {
    return;
  }
  luagpu_loan *head = loan->lender->ended;
  do {
    if (head == &closed) {
      loan_free(loan);
      return;
    }
    loan->next_ended = head;
  } while (!atomic_compare_exchange_weak(&loan->lender->ended, &head, loan));
}

// The state's side

void lender_open(lua_State *L, Context *context) {
  if (context->lender) {
    return;
  }
  context->lender = malloc(sizeof(Lender));
  if (!context->lender) {
    raise_out_of_memory(L);
  }
  *context->lender = (Lender){.holders = 1};
}

static void take_back(luagpu_loan *loan) {
  Storage *storage = loan->storage;
  Content *content = storage->content;
  loan_free(loan);
  if (--content->exposure->loans == 0 && !content->exposure->is_wrapped) {
    buffer_conceal(content->buffer);
    exposure_free(content->exposure);
    content->exposure = NULL;
  }
  storage_release(storage);
}

void lender_follow(Context *context) {
  Lender *lender = context->lender;
  for (luagpu_loan *loan = lender->ended ? atomic_exchange(&lender->ended, NULL) : NULL, *next; loan;
       loan = next) {
    next = loan->next_ended;
    take_back(loan);
  }
  runtime_release_wrapped(context->runtime);
}

void lender_close(Context *context) {
  Lender *lender = context->lender;
  if (!lender) {
    return;
  }
  for (luagpu_loan *loan = atomic_exchange(&lender->ended, &closed), *next; loan; loan = next) {
    next = loan->next_ended;
    loan_free(loan);
  }
  context->lender = NULL;
  lender_release(lender);
}

// Lending

// A host's OpenCL kernel takes no offset, so an array that lies amid others in one cl_mem is given its own.
static bool lies_amid_others(const Content *content) {
  return !content->exposure && buffer_host_memory(content->buffer, 0).offset != 0;
}

static bool is_ready_to_lend(const Content *content) {
  return content->exposure || (content_is_prepared(content) && content->holders == 1);
}

static void move_apart(lua_State *L, Context *context, Array *array) {
  int64_t bytes = (int64_t)buffer_least_unshared_bytes();
  Array *room = array_push(L, context, array_content(array)->device, DTYPE_U8, &(Shape){1, bytes, {bytes}});
  Content *spare = array_prepare(L, context, room), *content = array_content(array);
  if (is_ready_to_lend(content) && lies_amid_others(content)) {
    Buffer *old = content->buffer;
    size_t used = content_bytes(content, content->count);
    context_check(L, context, buffer_copy(spare->buffer, 0, old, 0, used));
    content->buffer = spare->buffer;
    spare->buffer = old;
  }
  array_release(room);
  lua_pop(L, 1);
}

// More than one round only if a finalizer uses the array meanwhile.
static Content *make_ready_to_lend(lua_State *L, Context *context, Array *array) {
  for (;;) {
    if (!is_ready_to_lend(array_content(array))) {
      array_make_writable(L, context, array);
    } else if (lies_amid_others(array_content(array))) {
      move_apart(L, context, array);
    } else {
      return array_content(array);
    }
  }
}

luagpu_loan *loan_new(lua_State *L, Context *context, Array *array, unsigned flags, size_t extra,
                      HostMemory *memory) {
  check_host_flags(L, flags, LUAGPU_NO_WAIT);
  if (array->storage->is_pinned) {
    raise_error(L, "a pinned array is not on its device, and cannot be lent: lend its copy");
  }
  lender_open(L, context);
  Content *content = make_ready_to_lend(L, context, array);
  if (!(flags & LUAGPU_NO_WAIT) || verdict_is_settled(content->verdict)) {
    content_check(L, context, content);
  }
  luagpu_loan *loan = calloc(1, sizeof *loan + extra);
  Exposure *exposure = content->exposure ? content->exposure : calloc(1, sizeof *exposure);
  Status status = loan && exposure ? buffer_expose(content->buffer, &loan->keeper) : STATUS_NO_HOST_MEMORY;
  if (status != STATUS_OK) {
    free(loan);
    free(content->exposure ? NULL : exposure);
    context_check(L, context, status);
    return NULL;
  }
  mirror_free(content->mirror);
  content->mirror = NULL;
  content->exposure = exposure;
  exposure->context = context;
  exposure->loans++;
  loan->lender = context->lender;
  loan->lender->holders++;
  loan->storage = array->storage;
  loan->storage->views++;
  *memory = buffer_host_memory(content->buffer, content_bytes(content, array->offset));
  return loan;
}

void *loan_extra(luagpu_loan *loan) {
  return loan->extra;
}

typedef struct {
  Backend backend;
  unsigned flags;
  const char *null_output; // the name of one, if any
  HostMemory memory;
  luagpu_loan *loan;
} LendRequest;

static void lend(lua_State *L, Context *context, void *data) {
  LendRequest *request = data;
  if (request->null_output) {
    check_host_pointer(L, NULL, request->null_output);
  }
  Array *array = check_host_array(L, context);
  const DeviceInfo *device = device_info(array_content(array)->device);
  if (device->backend != request->backend) {
    raise_error(L, "the array is on %s, which is not %s device: move it with its method 'to'", device->id,
                request->backend == BACKEND_CUDA ? "a CUDA" : "an OpenCL");
  }
  request->loan = loan_new(L, context, array, request->flags, 0, &request->memory);
}

int luagpu_lend_opencl(lua_State *L, int index, unsigned flags, struct _cl_mem **memory, size_t *offset,
                       luagpu_loan **loan) {
  LendRequest request = {BACKEND_OPENCL, flags,
                         !memory   ? "memory"
                         : !offset ? "offset"
                         : !loan   ? "loan"
                                   : NULL};
  int status = api_call(L, index, lend, &request, false);
  SET_OUTPUT(memory, request.memory.handle);
  SET_OUTPUT(offset, request.memory.offset);
  SET_OUTPUT(loan, request.loan);
  return status;
}

int luagpu_lend_cuda(lua_State *L, int index, unsigned flags, void **pointer, luagpu_loan **loan) {
  LendRequest request = {BACKEND_CUDA, flags, !pointer ? "pointer" : !loan ? "loan" : NULL};
  int status = api_call(L, index, lend, &request, false);
  SET_OUTPUT(pointer, request.memory.handle);
  SET_OUTPUT(loan, request.loan);
  return status;
}
