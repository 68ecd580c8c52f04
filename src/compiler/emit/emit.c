// A module's functions, and the kernel's parameters.
#include "compiler/emit/emit.h"

#include <inttypes.h>

enum {
  MAX_PARAMETERS = 240,
  VOTE_BYTES = 16, // as in prelude/opencl.inc
  // A function that would grow past this if all its calls were expanded is kept out of line.
  MAX_INLINED_SIZE = 600
};

// Numbers the values in order, so that the text does not depend on what was tried and dropped.
static void renumber(const IrFunction *function) {
  int next = 0;
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; i < block->parameters.count; i++) {
      block->parameters.items[i]->id = next++;
    }
    for (int i = 0; i < block->instructions.count; i++) {
      block->instructions.items[i]->id = next++;
    }
  }
}

static const char *argument_type(Emitter *emitter, int index) {
  const Argument *argument = &emitter->module->arguments.items[index];
  if (argument->type != IR_MEMORY) {
    return value_type(emitter, emitter->module->argument_values.items[index]);
  }
  return job_format(emitter->job, "%s%s%s *", memory_space(emitter, argument),
                    argument->private_count || argument->is_written ? "" : "const ",
                    element_type(argument->dtype));
}

static void emit_helper(Emitter *emitter, const IrFunction *function) {
  const FunctionUse *use = &emitter->uses[function->id];
  const IrValues *parameters = &function->blocks.items[0]->parameters;
  bool is_apart = use->expanded_size > MAX_INLINED_SIZE && !function->lanes;
  EMIT(emitter, "\n%s bool f%d(", is_apart ? "OUT_OF_LINE" : "FUNCTION", function->id);
  for (int i = 0; i < parameters->count; i++) {
    EMIT(emitter, "%s%s v%d", i > 0 ? ", " : "", scalar_type(parameters->items[i]->type),
         parameters->items[i]->id);
  }
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    if (use->uses[a]) {
      EMIT(emitter, ", %s a%d", argument_type(emitter, a), a);
    }
  }
  for (int r = 0; r < function->results.count; r++) {
    EMIT(emitter, ", %s *r%d", scalar_type(function->results.items[r]), r);
  }
  EMIT(emitter, "%s%s%s%s) {\n", use->uses_thread ? ", int thread" : "",
       use->can_report ? ", GLOBAL Fault *fault" : "", use->uses_journal ? ", GLOBAL Journal *journal" : "",
       use->uses_notes ? ", Notes *notes" : "");
  (function->lanes ? emit_lockstep_body : emit_body)(emitter, function);
}

static void reach(Emitter *emitter, const IrFunction *function);

static void note_call(Emitter *emitter, FunctionUse *caller, const IrFunction *function) {
  const FunctionUse *callee = &emitter->uses[function->id];
  if (!callee->is_reached) {
    reach(emitter, function);
    emit_helper(emitter, function);
  }
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    caller->uses[a] |= callee->uses[a];
  }
  caller->can_report |= callee->can_report;
  caller->uses_journal |= callee->uses_journal;
  caller->uses_thread |= callee->uses_thread;
  caller->uses_notes |= callee->uses_notes;
  caller->expanded_size +=
      callee->expanded_size > MAX_INLINED_SIZE ? MAX_INLINED_SIZE : callee->expanded_size;
}

// A fence anywhere changes how every function reads.
static void find_meetings(Emitter *emitter) {
  for (int f = 0; f < emitter->module->functions.count; f++) {
    const IrBlocks *blocks = &emitter->module->functions.items[f]->blocks;
    for (int b = 0; b < blocks->count; b++) {
      for (int i = 0; i < blocks->items[b]->instructions.count; i++) {
        const IrValue *value = blocks->items[b]->instructions.items[i];
        emitter->has_barriers |= ir_scope(value) == SCOPE_GROUP || value->op == IR_WARP_SYNC;
        emitter->resident_groups = value->op == IR_RESIDENT ? (int)value->index : emitter->resident_groups;
        emitter->has_votes |= value->op == IR_VOTE && !emitter->options->takes_turns;
        emitter->has_fences |= value->op == IR_FENCE;
      }
    }
  }
}

// Finds what a function uses, and emits the functions that it calls.
static void reach(Emitter *emitter, const IrFunction *function) {
  FunctionUse *use = &emitter->uses[function->id];
  *use = (FunctionUse){true, .uses = JOB_NEW(emitter->job, bool, emitter->module->arguments.count),
                       .expanded_size = ir_function_size(function)};
  renumber(function);
  for (int b = 0; b < function->blocks.count; b++) {
    const IrBlock *block = function->blocks.items[b];
    for (int i = 0; i <= block->instructions.count; i++) {
      const IrValue *value = ir_statement(block, i);
      for (int k = 0; k < value->operand_count; k++) {
        if (value->operands[k]->op == IR_ARGUMENT) {
          use->uses[value->operands[k]->index] = true;
        }
      }
      use->uses_thread |= emitter->options->takes_turns && ir_is_local_id(value);
      if (ir_has_site(value)) {
        use_site(use, value);
      } else if (value->op == IR_CALL) {
        note_call(emitter, use, value->callee);
      }
    }
  }
}

// Memory comes first, since only scalars can be spilled.
static void choose_parameters(Emitter *emitter, Kernel *kernel) {
  const IrModule *module = emitter->module;
  const Target *target = emitter->options->target;
  int pointer_bytes = target->dialect == DIALECT_OPENCL ? 16 : 8;
  // Less the spill buffer, the fault slot and the journal.
  int room = target->max_argument_bytes - (2 + emitter->uses[0].uses_journal) * pointer_bytes;
  LIST(Parameter) parameters = {0};
  for (int is_memory = 1; is_memory >= 0; is_memory--) {
    for (int a = 0; a < module->arguments.count; a++) {
      const IrValue *value = module->argument_values.items[a];
      if (!emitter->uses[0].uses[a] || module->arguments.items[a].private_count ||
          (value->type == IR_MEMORY) != is_memory) {
        continue;
      }
      room -= is_memory ? pointer_bytes : 8;
      bool is_spilled = room < 0 || parameters.count >= MAX_PARAMETERS;
      if (is_spilled && is_memory) {
        job_fail(emitter->job, (Position){0},
                 job_format(emitter->job,
                            "cannot compile a function that uses more than %d arrays on this device",
                            parameters.count));
      }
      kernel->spilled_count += is_spilled;
      LIST_APPEND(emitter->job, parameters,
                  ((Parameter){a, value->type, is_narrow(value) || value->type == IR_BOOL, is_spilled}));
    }
  }
  kernel->parameters = parameters.items;
  kernel->parameter_count = parameters.count;
}

// What threads pass to each other through memory would break the promise.
static const char *promise_about(const Emitter *emitter, int argument) {
  bool is_passed =
      emitter->module->arguments.items[argument].is_written && (emitter->has_barriers || emitter->has_fences);
  return emitter->options->is_aliased || is_passed ? "" : "RESTRICT";
}

static void emit_qualifiers(Emitter *emitter) {
  bool is_bounded = emitter->options->is_bounded || emitter->resident_groups > 0;
  const uint16_t *threads = is_bounded && !emitter->options->takes_turns ? emitter->options->threads : NULL;
  bool is_cuda = emitter->options->target->dialect == DIALECT_CUDA;
  EMIT(emitter, "\n%s void ", is_cuda ? "extern \"C\" __global__" : "__kernel");
  if (threads && is_cuda) {
    EMIT(emitter, emitter->resident_groups ? "__launch_bounds__(%d, %d) " : "__launch_bounds__(%d) ",
         threads[0] * threads[1] * threads[2], emitter->resident_groups);
  } else if (threads) {
    EMIT(emitter, "__attribute__((reqd_work_group_size(%d, %d, %d))) ", threads[0], threads[1], threads[2]);
  }
}

// MEMORY and OPEN hide that OpenCL passes an offset beside each pointer.
static void emit_signature(Emitter *emitter, const Kernel *kernel) {
  const char *separator = "";
  emit_qualifiers(emitter);
  emit_text(emitter, "luagpu_main(");
  for (int p = 0; p < kernel->parameter_count && !kernel->parameters[p].is_spilled; p++, separator = ", ") {
    const Parameter *parameter = &kernel->parameters[p];
    const char *type = parameter->is_narrow ? "int" : argument_type(emitter, parameter->argument);
    if (parameter->type == IR_MEMORY) {
      EMIT(emitter, "%sMEMORY(%s%s, a%d)", separator, type, promise_about(emitter, parameter->argument),
           parameter->argument);
    } else {
      EMIT(emitter, "%s%s a%d", separator, type, parameter->argument);
    }
  }
  if (kernel->spilled_count > 0) {
    EMIT(emitter, "%sMEMORY(GLOBAL const i64 *, spill)", separator);
  }
  if (emitter->uses[0].can_report) {
    EMIT(emitter, "%sMEMORY(GLOBAL Fault *, fault)", kernel->parameter_count > 0 ? ", " : "");
  }
  const FunctionUse *use = emitter->uses;
  EMIT(emitter, "%s) {\n", use->uses_journal ? ", MEMORY(GLOBAL Journal *, journal)" : "");
  EMIT(emitter, "%s%s%s", kernel->spilled_count > 0 ? "  OPEN(spill);\n" : "",
       use->can_report ? "  OPEN(fault);\n" : "", use->uses_journal ? "  OPEN(journal);\n" : "");
}

static void check_shared_size(const Emitter *emitter, int64_t bytes) {
  const Target *target = emitter->options->target;
  bytes += emitter->has_votes && target->dialect == DIALECT_OPENCL ? VOTE_BYTES : 0;
  if (bytes > target->shared_bytes) {
    job_fail(emitter->job, (Position){0},
             job_format(emitter->job,
                        "cannot compile a kernel that needs %" PRId64
                        " bytes of shared memory: a group can have %d on this device",
                        bytes, target->shared_bytes));
  }
}

static void declare_memory(Emitter *emitter) {
  bool waits_for_turns = emitter->options->takes_turns && emitter->has_barriers;
  int64_t shared_bytes = 0;
  for (int a = 0; a < emitter->module->arguments.count; a++) {
    const Argument *argument = &emitter->module->arguments.items[a];
    if (!argument->private_count || !emitter->uses[0].uses[a]) {
      continue;
    }
    if (waits_for_turns && !argument->is_shared) {
      declare_for_each_thread(emitter, element_type(argument->dtype), job_format(emitter->job, "a%d", a),
                              argument->private_count, dtype_info[argument->dtype].size);
    } else {
      EMIT(emitter, "  %s%s a%d[%d];\n", *memory_space(emitter, argument) ? "SHARED " : "",
           element_type(argument->dtype), a, argument->private_count);
      int64_t bytes = (int64_t)argument->private_count * dtype_info[argument->dtype].size;
      shared_bytes += argument->is_shared ? (bytes + PACK_BYTES - 1) / PACK_BYTES * PACK_BYTES : 0;
    }
  }
  check_shared_size(emitter, shared_bytes);
  emitter->group_bytes += shared_bytes;
  emit_text(emitter, emitter->has_votes ? "  OPEN_VOTES;\n" : "");
  if (emitter->uses[0].uses_notes && waits_for_turns) {
    declare_for_each_thread(emitter, "Notes", "notes", 1, (MAX_NOTE_CELLS + 1) * (int)sizeof(int64_t));
  } else if (emitter->uses[0].uses_notes) {
    emit_text(emitter, "  Notes notes[1];\n  notes->count = 0;\n");
  }
}

static void emit_prologue(Emitter *emitter, const Kernel *kernel) {
  declare_memory(emitter);
  for (int p = 0, cell = 0; p < kernel->parameter_count; p++) {
    const Parameter *parameter = &kernel->parameters[p];
    const char *unpack = parameter->type == IR_F32   ? "f32_of_bits"
                         : parameter->type == IR_F64 ? "f64_of_bits"
                                                     : "";
    if (parameter->type == IR_MEMORY) {
      EMIT(emitter, "  OPEN(a%d);\n", parameter->argument);
    } else if (parameter->is_spilled) {
      EMIT(emitter, "  %s a%d = %s(spill[%d]);\n", argument_type(emitter, parameter->argument),
           parameter->argument, unpack, cell++);
    }
  }
}

void emit_kernel(IrModule *module, const EmitOptions *options, Kernel *kernel) {
  Emitter emitter = {module->job, module, options,
                     .uses = JOB_NEW(module->job, FunctionUse, module->functions.count),
                     .names = JOB_NEW(module->job, const char *, module->value_count)};
  find_meetings(&emitter);
  if (options->takes_turns) {
    plan_turns(&emitter);
  }
  reach(&emitter, module->functions.items[0]);
  choose_parameters(&emitter, kernel);
  emit_signature(&emitter, kernel);
  emit_prologue(&emitter, kernel);
  emit_body(&emitter, module->functions.items[0]);
  kernel->text = add_prelude(&emitter);
  kernel->sites = emitter.sites.items;
  kernel->site_count = emitter.sites.count;
  kernel->prints = emitter.prints;
  kernel->fault_cells = journal_fault_cells(&emitter);
}
