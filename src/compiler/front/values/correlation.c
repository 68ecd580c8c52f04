// Values that come to a meeting of paths together say something about each other: after
// `local ok, v = f(x)`, a test of `ok` rules out some of f's returns, and with them some types of `v`.
#include "compiler/front/control/control.h"
#include "compiler/front/values/merge.h"

// A parameter of the meeting's block that is a tag or a boolean.
typedef struct {
  const IrValue *parameter;
  TagSet *by_edge; // the values that each edge may give it
} Witness;

struct Meeting {
  int edge_count;
  LIST(Witness) witnesses;
};

static bool is_witness(const Value *value, const IrBlock *block) {
  return (value->kind == VALUE_UNION || value->kind == VALUE_BOOLEAN) && value->parts[0]->block == block;
}

static TagSet possible_values(const Value *merged, const Value *brought) {
  TagSet possible = 0;
  if (merged->kind == VALUE_BOOLEAN) {
    for (int truth = 0; truth < 2; truth++) {
      possible |= (TagSet)(brought->kind == VALUE_UNION || !ir_is_constant(brought->parts[0], !truth))
                  << truth;
    }
    return possible;
  }
  for (int i = 0; i < merged->count; i++) {
    possible |= (TagSet)has_class(brought, alternative(merged, i)) << merged->alternatives[i].tag;
  }
  return possible;
}

void note_meeting(Evaluator *ev, const IrBlock *block, const Edge *edges, Values merged) {
  int witness_count = 0;
  for (int i = 0; i < merged.count; i++) {
    witness_count += is_witness(merged.items[i], block);
  }
  if (witness_count < 2) {
    return;
  }
  Meeting *meeting = JOB_NEW(ev->job, Meeting, 1);
  for (const Edge *edge = edges; edge; edge = edge->next) {
    meeting->edge_count++;
  }
  for (int i = 0; i < merged.count; i++) {
    if (is_witness(merged.items[i], block)) {
      Witness witness = {merged.items[i]->parts[0], JOB_NEW(ev->job, TagSet, meeting->edge_count)};
      int e = 0;
      for (const Edge *edge = edges; edge; edge = edge->next) {
        witness.by_edge[e++] = possible_values(merged.items[i], edge_value(edge, i));
      }
      LIST_APPEND(ev->job, meeting->witnesses, witness);
    }
  }
  while (ev->meetings.count <= block->id) {
    LIST_APPEND(ev->job, ev->meetings, NULL);
  }
  ev->meetings.items[block->id] = meeting;
}

static const Witness *find_witness(const Meeting *meeting, const IrValue *parameter) {
  for (int w = 0; w < meeting->witnesses.count; w++) {
    if (meeting->witnesses.items[w].parameter == parameter) {
      return &meeting->witnesses.items[w];
    }
  }
  return NULL;
}

void narrow_related(Evaluator *ev, Values values, const IrValue *tag, TagSet kept) {
  narrow(ev, values, tag, kept);
  bool is_noted = tag->block && tag->block->id < ev->meetings.count;
  const Meeting *meeting = is_noted ? ev->meetings.items[tag->block->id] : NULL;
  if (!meeting) {
    return;
  }
  const Witness *known = find_witness(meeting, tag);
  for (int w = 0; known && w < meeting->witnesses.count; w++) {
    const Witness *other = &meeting->witnesses.items[w];
    TagSet possible = 0;
    for (int e = 0; e < meeting->edge_count; e++) {
      // For a field of an object that the edge lacks, it gives any tag at all.
      possible |= !known->by_edge[e] || known->by_edge[e] & kept ? other->by_edge[e] : 0;
    }
    spend_effort(ev, meeting->edge_count / 64);
    narrow(ev, values, other->parameter, possible);
  }
}

TagSet tags_with_truth(Evaluator *ev, const Value *value, bool truth) {
  TagSet possible = value->kind == VALUE_BOOLEAN ? (TagSet)1 << truth : 0;
  for (int i = 0; value->kind == VALUE_UNION && i < value->count; i++) {
    possible |= (TagSet)!ir_is_constant(truth_of(ev, alternative(value, i)), !truth)
                << value->alternatives[i].tag;
  }
  return possible;
}

void narrow_by_truth(Evaluator *ev, Values values, const Value *value, bool truth) {
  TagSet possible = tags_with_truth(ev, value, truth);
  if (possible) {
    narrow_related(ev, values, value->parts[0], possible);
  }
}
