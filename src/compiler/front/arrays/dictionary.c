// The strings of an array are codes in a dictionary on the host, which only ever grows.
#include "compiler/front/arrays/schema.h"
#include "compiler/front/captured/captured_table.h"
#include "compiler/front/control/control.h"
#include "compiler/front/strings/text.h"

static Value *ask(Evaluator *ev, Capture *dictionary, Read question) {
  return capture_value(ev, capture_step(ev, dictionary, question, NULL));
}

static ArrayInfo *ask_for_array(Evaluator *ev, Capture *dictionary, Read question) {
  return (ArrayInfo *)ask(ev, dictionary, question)->identity;
}

// Every path to one dictionary leads to the same capture, so that its codes can be compared.
static Capture *canonical(Evaluator *ev, Capture *dictionary) {
  return (Capture *)capture_value(ev, dictionary)->identity;
}

Value *dictionary_string(Evaluator *ev, Capture *dictionary, IrValue *code) {
  dictionary = canonical(ev, dictionary);
  if (!dictionary->strings) {
    ArrayInfo *bytes = ask_for_array(ev, dictionary, (Read){STEP_DICTIONARY, .index = DICTIONARY_BYTES});
    ArrayInfo *starts = ask_for_array(ev, dictionary, (Read){STEP_DICTIONARY, .index = DICTIONARY_STARTS});
    Value *count = ask(ev, dictionary, (Read){STEP_DICTIONARY, .index = DICTIONARY_COUNT});
    Strings strings = {array_memory(ev, bytes), array_memory(ev, starts), count->parts[0]};
    dictionary->strings = job_copy(ev->job, &strings, sizeof strings);
  }
  return stored_string(ev, dictionary->strings, code);
}

Capture *dictionary_of(const Evaluator *ev, const Value *string) {
  for (int i = 0; string->kind == VALUE_STORED_STRING && i < ev->captures.count; i++) {
    if (ev->captures.items[i]->strings == string->identity) {
      return ev->captures.items[i];
    }
  }
  return NULL;
}

Capture *new_dictionary(Evaluator *ev) {
  return capture_step(ev, capture_root(ev, 0), (Read){STEP_DICTIONARY, .index = DICTIONARY_NEW}, NULL);
}

static IrValue *recode(Evaluator *ev, Capture *dictionary, Read question, IrValue *number) {
  ArrayInfo *codes = ask_for_array(ev, dictionary, question);
  IrValue *is_listed = ir_binary(&ev->ir, IR_BELOW, number, codes->extents[0]);
  return ir_load(&ev->ir, array_memory(ev, codes), number, is_listed);
}

IrValue *dictionary_code(Evaluator *ev, Capture *dictionary, const Value *string) {
  dictionary = canonical(ev, dictionary);
  if (string->kind == VALUE_STRING) {
    const Constant *text = string->identity;
    Read question = {STEP_DICTIONARY, .index = DICTIONARY_CODE, .name = text->text,
                     .name_length = text->length};
    return ask(ev, dictionary, question)->parts[0];
  }
  const Capture *source = dictionary_of(ev, string);
  const Strings *strings = string->kind == VALUE_STORED_STRING ? string->identity : NULL;
  if (source == dictionary) {
    return string->parts[0];
  }
  source = source || !strings ? source : listed_strings(ev, string);
  if (source) {
    return recode(ev, dictionary, (Read){STEP_RECODING, .index = source->number}, string->parts[0]);
  }
  if (strings && strings->kind == STRINGS_CAPTURED) {
    return ask(ev, dictionary, (Read){STEP_RECODING, .index = strings->capture->number})->parts[0];
  }
  if (!strings || strings->kind != STRINGS_OF_A_BYTE) {
    refuse(ev, "a string that is built or cut at run time as an element of an array: return the numbers "
               "that it is made from, and build it afterwards");
  }
  return recode(ev, dictionary, (Read){STEP_DICTIONARY, .index = DICTIONARY_BYTE_CODES}, string->parts[0]);
}
