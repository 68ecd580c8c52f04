#include "compiler/reads.h"

bool key_read_by(const Read *read, Key *key) {
  static const KeyKind kinds[] = {[STEP_FIELD] = KEY_FIELD,
                                  [STEP_ELEMENT] = KEY_INDEX,
                                  [STEP_BOOLEAN] = KEY_BOOLEAN,
                                  [STEP_LENGTH] = KEY_LENGTH,
                                  [STEP_KEYS] = KEY_ORDER};
  if (read->step < STEP_FIELD || read->step > STEP_KEYS || read->asks_metamethod) {
    return false;
  }
  *key = (Key){kinds[read->step], read->index, read->name, read->name_length};
  return true;
}
