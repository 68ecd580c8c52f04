// A function's basic blocks, its loops, and the registers that are live at each block.
#include "compiler/front/bytecode/bytecode.h"

#include <string.h>

static void add_run(RegisterSet *set, int first, int count) {
  int end = first + count < MAX_REGISTERS ? first + count : MAX_REGISTERS;
  for (int index = first; index < end; index += 64 - index % 64) {
    uint64_t ones = end - index < 64 ? (UINT64_C(1) << (end - index)) - 1 : UINT64_MAX;
    set->words[index / 64] |= ones << (index % 64);
  }
}

static bool is_between(Opcode op, Opcode first, Opcode last) {
  return op >= first && op <= last;
}

// An operand that counts registers, where 0 means "up to the top".
static int run_length(int operand, int bias) {
  return operand == 0 ? MAX_REGISTERS : operand - bias;
}

static RegisterSet registers_read(const Instruction *in) {
  RegisterSet set = {{0}};
  Opcode op = in->op;
  if (is_between(op, OP_SETTABLE, OP_SETFIELD) || is_between(op, OP_EQ, OP_TEST) || op == OP_SETUPVAL ||
      op == OP_TBC || op == OP_RETURN1) {
    add_run(&set, in->a, 1);
  }
  if (op == OP_MOVE || is_between(op, OP_GETTABLE, OP_GETFIELD) || op == OP_SETTABLE ||
      is_between(op, OP_SELF, OP_SHR) || is_between(op, OP_UNM, OP_LEN) || is_between(op, OP_EQ, OP_LE) ||
      op == OP_TESTSET) {
    add_run(&set, in->b, 1);
  }
  if (op == OP_GETTABLE || is_between(op, OP_ADD, OP_SHR) ||
      (!in->k && (is_between(op, OP_SETTABUP, OP_SETFIELD) || op == OP_SELF))) {
    add_run(&set, in->c, 1);
  }
  if (op == OP_CALL || op == OP_TAILCALL || op == OP_CONCAT || op == OP_RETURN || op == OP_SETLIST) {
    add_run(&set, in->a, run_length(in->b, op == OP_RETURN ? 1 : op == OP_SETLIST ? -1 : 0));
  }
  if (is_between(op, OP_FORLOOP, OP_TFORLOOP)) {
    add_run(&set, in->a, op <= OP_FORPREP ? 3 : op == OP_TFORLOOP ? 5 : 4);
  }
  return set;
}

RegisterSet registers_written(const Instruction *in) {
  RegisterSet set = {{0}};
  Opcode op = in->op;
  if (op == OP_LOADNIL) {
    add_run(&set, in->a, in->b + 1);
  } else if (op == OP_CALL || op == OP_TAILCALL || op == OP_VARARG || op == OP_TFORCALL) {
    add_run(&set, in->a + (op == OP_TFORCALL ? 4 : 0), MAX_REGISTERS);
  } else if (op == OP_FORPREP || op == OP_SELF) {
    add_run(&set, in->a, op == OP_SELF ? 2 : 4);
  } else if (op == OP_FORLOOP) {
    add_run(&set, in->a, 1);
    add_run(&set, in->a + 3, 1);
  } else if (op == OP_TFORLOOP) {
    add_run(&set, in->a + 2, 1);
  } else if (op <= OP_GETUPVAL || is_between(op, OP_GETTABUP, OP_GETFIELD) ||
             is_between(op, OP_NEWTABLE, OP_SHR) || is_between(op, OP_UNM, OP_CONCAT) || op == OP_TESTSET ||
             op == OP_CLOSURE) {
    add_run(&set, in->a, 1);
  }
  return set;
}

static bool jumps(Opcode op) {
  return op == OP_LFALSESKIP || is_between(op, OP_JMP, OP_TESTSET) ||
         is_between(op, OP_FORLOOP, OP_TFORPREP) || op == OP_TFORLOOP;
}

static bool goes_on(Opcode op) {
  return op != OP_JMP && op != OP_LFALSESKIP && op != OP_TFORPREP && !is_between(op, OP_TAILCALL, OP_RETURN1);
}

bool always_reaches(const Proto *proto, int from, int to) {
  for (int pc = from; pc < to; pc++) {
    const Instruction *in = &proto->code[pc];
    if (jumps(in->op) ? in->target < from || in->target > to : !goes_on(in->op)) {
      return false;
    }
  }
  return true;
}

int call_awaited(const Proto *proto, int pc, int index) {
  for (; pc < proto->code_count; pc++) {
    const Instruction *in = &proto->code[pc];
    RegisterSet written = registers_written(in);
    if (register_set_has(&written, index)) {
      return in->a == index && (in->op == OP_CALL || in->op == OP_TAILCALL) ? pc : -1;
    }
  }
  return -1;
}

static void find_blocks(Job *job, Proto *proto) {
  bool *starts = JOB_NEW(job, bool, proto->code_count + 1);
  starts[0] = true;
  for (int pc = 0; pc < proto->code_count; pc++) {
    const Instruction *in = &proto->code[pc];
    if (jumps(in->op)) {
      starts[in->target] = true;
    }
    starts[pc + 1] |= jumps(in->op) || !goes_on(in->op);
  }
  proto->block_at = JOB_NEW(job, int, proto->code_count);
  for (int pc = 0; pc < proto->code_count; pc++) {
    proto->block_count += starts[pc];
    proto->block_at[pc] = proto->block_count - 1;
  }
  proto->blocks = JOB_NEW(job, CodeBlock, proto->block_count);
  for (int pc = 0; pc < proto->code_count; pc++) {
    CodeBlock *block = &proto->blocks[proto->block_at[pc]];
    *block = (CodeBlock){starts[pc] ? pc : block->first, pc, -1};
  }
}

static void unite(RegisterSet *set, const RegisterSet *other) {
  for (int w = 0; w < MAX_REGISTERS / 64; w++) {
    set->words[w] |= other->words[w];
  }
}

static RegisterSet live_before(const Proto *proto, const CodeBlock *block) {
  RegisterSet live = {{0}};
  const Instruction *last = &proto->code[block->last];
  if (jumps(last->op)) {
    unite(&live, &proto->blocks[proto->block_at[last->target]].live);
  }
  if (goes_on(last->op)) {
    unite(&live, &block[1].live);
  }
  for (const Instruction *in = last; in >= &proto->code[block->first]; in--) {
    RegisterSet read = registers_read(in), written = registers_written(in);
    // TESTSET assigns on one path only.
    for (int w = 0; in->op != OP_TESTSET && w < MAX_REGISTERS / 64; w++) {
      live.words[w] &= ~written.words[w];
    }
    unite(&live, &read);
  }
  unite(&live, &proto->captured);
  return live;
}

static void find_liveness(Proto *proto) {
  for (bool changed = true; changed;) {
    changed = false;
    for (CodeBlock *block = proto->blocks + proto->block_count; block-- > proto->blocks;) {
      RegisterSet live = live_before(proto, block);
      changed |= memcmp(&live, &block->live, sizeof live) != 0;
      block->live = live;
    }
  }
}

// Where gotos make two loops overlap, the earlier grows to hold the later.
static void find_loops(Proto *proto) {
  CodeBlock *blocks = proto->blocks;
  for (int b = 0; b < proto->block_count; b++) {
    const Instruction *last = &proto->code[blocks[b].last];
    if (jumps(last->op) && last->target <= blocks[b].last) {
      blocks[proto->block_at[last->target]].loop_last = b;
    }
  }
  for (int head = proto->block_count - 1; head >= 0; head--) {
    CodeBlock *loop = &blocks[head];
    for (int b = head; b <= loop->loop_last; b++) {
      if (b > head && blocks[b].loop_last >= 0) {
        unite(&loop->assigned_in_loop, &blocks[b].assigned_in_loop);
        b = blocks[b].loop_last;
        loop->loop_last = b > loop->loop_last ? b : loop->loop_last;
        continue;
      }
      for (int pc = blocks[b].first; pc <= blocks[b].last; pc++) {
        RegisterSet written = registers_written(&proto->code[pc]);
        unite(&loop->assigned_in_loop, &written);
      }
    }
  }
}

void analyse_code(Job *job, Proto *proto) {
  find_blocks(job, proto);
  find_liveness(proto);
  find_loops(proto);
}
