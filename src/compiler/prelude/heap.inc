// The tables that one thread keeps in memory. Each cell has a tag, which is 0 for nil.
//
// Blocks grow from the bottom: a header, the members, the elements 0 to room - 1, then pairs of a key and
// a value. Handles, two cells each, grow from the top and never move, so any number is safe as a root.

// [HEAP_]
enum { HEAP_TOP, HEAP_HANDLES, HEAP_SPARE_HANDLE, HEAP_LIMIT, HEAP_SIZE, HEAP_CAPACITY, HEAP_ROOTS, HEAP_FIRST };
enum { HEAP_UNUSED, HEAP_USED, HEAP_MARKED };
enum { HEAP_INTEGER = 1, HEAP_REFERENCE = 64, HEAP_SLACK = 256 };

// [heap_open]
// Keys 1 to `border` are all there; `positives` counts the positive integers among its `keys`.
typedef struct { int start, room, border, positives, members, pairs, keys; } HeapTable;
FUNCTION HeapTable heap_open(i64 *cells, int handle) {
  u64 a = cells[handle], b = cells[handle + 1];
  HeapTable t = {(u16)a, (u16)(a >> 16), (u16)(a >> 32), (u16)(a >> 48), (u16)b, (u16)(b >> 16), (u16)(b >> 32)};
  return t;
}

// [heap_close]
FUNCTION void heap_close(i64 *cells, int handle, HeapTable t) { // what heap_open gave
  cells[handle] = (u64)t.start | (u64)t.room << 16 | (u64)t.border << 32 | (u64)t.positives << 48;
  cells[handle + 1] = (u64)t.members | (u64)t.pairs << 16 | (u64)t.keys << 32;
}

// [heap_end]
FUNCTION int heap_end(i64 *cells, int handle) {
  HeapTable t = heap_open(cells, handle);
  return t.start + t.room + 2 * t.pairs;
}

// [heap_start]
FUNCTION void heap_start(i64 *cells, u8 *tags, int size, int capacity) {
  cells[HEAP_TOP] = HEAP_FIRST;
  cells[HEAP_HANDLES] = cells[HEAP_SIZE] = size;
  cells[HEAP_SPARE_HANDLE] = cells[HEAP_ROOTS] = tags[0] = 0;
  cells[HEAP_LIMIT] = HEAP_SLACK;
  cells[HEAP_CAPACITY] = capacity;
}

// [heap_keep]
FUNCTION void heap_keep(i64 *cells, u16 *roots, i64 handle) { roots[(int)cells[HEAP_ROOTS]++] = (u16)handle; }

// [heap_release]
FUNCTION void heap_release(i64 *cells, int count) { cells[HEAP_ROOTS] -= count; }

// [heap_collect]
// The tables still to be scanned are linked through their headers. Returns the first.
FUNCTION int heap_mark(i64 *cells, u8 *tags, int handle, int waiting) {
  if (handle < cells[HEAP_HANDLES] || handle >= cells[HEAP_SIZE] || tags[handle] != HEAP_USED) return waiting;
  HeapTable t = heap_open(cells, handle);
  tags[handle] = HEAP_MARKED;
  cells[t.start - t.members - 1] = handle | (i64)waiting << 16;
  return handle;
}
FUNCTION void heap_compact(i64 *cells, u8 *tags) {
  int to = HEAP_FIRST;
  for (int from = HEAP_FIRST, end; from < cells[HEAP_TOP]; from = end) {
    int handle = (u16)cells[from];
    end = heap_end(cells, handle);
    tags[handle] = tags[handle] == HEAP_MARKED ? HEAP_USED : HEAP_UNUSED;
    if (tags[handle] == HEAP_UNUSED) continue;
    cells[handle] -= from - to;
    for (int i = 0; to < from && i < end - from; i++) {
      cells[to + i] = cells[from + i];
      tags[to + i] = tags[from + i];
    }
    to += end - from;
  }
  cells[HEAP_TOP] = to;
}
OUT_OF_LINE void heap_collect(i64 *cells, u8 *tags, u16 *roots) {
  int waiting = 0, size = cells[HEAP_SIZE], lowest = cells[HEAP_HANDLES], spare = 0;
  for (int i = 0; i < cells[HEAP_ROOTS]; i++) waiting = heap_mark(cells, tags, roots[i], waiting);
  while (waiting) {
    HeapTable t = heap_open(cells, waiting);
    int first = t.start - t.members, end = heap_end(cells, waiting);
    waiting = cells[first - 1] >> 16;
    for (int at = first; at < end; at++) {
      if (tags[at] & HEAP_REFERENCE) waiting = heap_mark(cells, tags, (u16)cells[at], waiting);
    }
  }
  heap_compact(cells, tags);
  while (lowest < size && tags[lowest] == HEAP_UNUSED) lowest += 2;
  for (int handle = lowest; handle < size; handle += 2) {
    if (tags[handle] == HEAP_UNUSED) {
      cells[handle] = spare;
      spare = handle;
    }
  }
  cells[HEAP_HANDLES] = lowest;
  cells[HEAP_SPARE_HANDLE] = spare;
}

// [heap_vacant]
// How many cells are free, once it has tried to free `count`. Collecting early keeps the heap in cache.
FUNCTION int heap_vacant(i64 *cells, u8 *tags, u16 *roots, int count) {
  int size = cells[HEAP_SIZE];
  if (size - (cells[HEAP_HANDLES] - cells[HEAP_TOP]) + count > cells[HEAP_LIMIT]) {
    heap_collect(cells, tags, roots);
    int limit = 2 * (size - (int)(cells[HEAP_HANDLES] - cells[HEAP_TOP]) + count) + HEAP_SLACK;
    cells[HEAP_LIMIT] = limit < size ? limit : size;
  }
  return cells[HEAP_HANDLES] - cells[HEAP_TOP];
}

// [heap_new]
OUT_OF_LINE int heap_new(i64 *cells, u8 *tags, u16 *roots, int members, int room) {
  int count = 1 + members + room;
  if (heap_vacant(cells, tags, roots, count + 2) < count + 2) return 0;
  int header = cells[HEAP_TOP], handle = cells[HEAP_SPARE_HANDLE];
  if (handle) cells[HEAP_SPARE_HANDLE] = cells[handle];
  else handle = cells[HEAP_HANDLES] -= 2;
  HeapTable t = {header + 1 + members, room, 0, 0, members, 0, 0};
  heap_close(cells, handle, t);
  tags[handle] = HEAP_USED;
  tags[handle + 1] = HEAP_UNUSED;
  cells[header] = handle;
  for (int i = 0; i < count; i++) tags[header + i] = 0;
  cells[HEAP_TOP] += count;
  return handle;
}

// [heap_find]
OUT_OF_LINE int heap_find_pair(i64 *cells, u8 *tags, int handle, int key_tag, i64 key) {
  HeapTable t = heap_open(cells, handle);
  for (int at = t.start + t.room, end = at + 2 * t.pairs; at < end; at += 2) {
    if (tags[at] == key_tag && cells[at] == key) return at + 1;
  }
  return 0;
}
FUNCTION int heap_find(i64 *cells, u8 *tags, int handle, int key_tag, i64 key) {
  u32 part = (u32)cells[handle];
  if (key_tag == HEAP_INTEGER && (u64)key < part >> 16) return (u16)part + (int)key;
  return heap_find_pair(cells, tags, handle, key_tag, key);
}

// [heap_next]
FUNCTION int heap_next(i64 *cells, u8 *tags, int handle, int at) {
  HeapTable t = heap_open(cells, handle);
  int pairs = t.start + t.room;
  for (at = at ? at + 1 : t.start; at < pairs + 2 * t.pairs; at++) {
    if (tags[at] && (at < pairs || (at - pairs) & 1)) return at;
  }
  return 0;
}

// [heap_count]
FUNCTION void heap_count(i64 *cells, u8 *tags, int handle) {
  HeapTable t = heap_open(cells, handle);
  for (int key = 1; key < t.room; key++) {
    t.positives += tags[t.start + key] != 0;
    if (t.positives == key) t.border = key;
  }
  t.keys = t.positives + (tags[t.start] != 0);
  heap_close(cells, handle, t);
}

// [heap_put]
// Opens `count` cells of nil at an address in the table's block, by moving all that lies above.
FUNCTION void heap_widen(i64 *cells, u8 *tags, int handle, int at, int count) {
  int top = cells[HEAP_TOP];
  for (int header = heap_end(cells, handle); header < top;) {
    int later = (u16)cells[header];
    header = heap_end(cells, later);
    cells[later] += count;
  }
  for (int i = top - 1; i >= at; i--) {
    cells[i + count] = cells[i];
    tags[i + count] = tags[i];
  }
  for (int i = at; i < at + count; i++) tags[i] = 0;
  cells[HEAP_TOP] += count;
}
// The address for a key that has none, or 0.
FUNCTION int heap_add(i64 *cells, u8 *tags, u16 *roots, int handle, int key_tag, i64 key) {
  HeapTable t = heap_open(cells, handle);
  int capacity = cells[HEAP_CAPACITY], pair = 0;
  bool is_element = key_tag == HEAP_INTEGER && (u64)key <= (u64)capacity;
  if (!is_element && t.keys >= capacity) return 0;
  while (!is_element && pair < t.pairs && tags[t.start + t.room + 2 * pair + 1]) pair++;
  if (is_element || pair == t.pairs) {
    int needed = is_element ? (int)key + 1 - t.room : 2, spare = is_element ? (int)key / 4 + 2 : t.pairs / 4 * 2;
    if (is_element && key + spare > capacity) spare = capacity - (int)key;
    int vacant = heap_vacant(cells, tags, roots, needed + spare);
    if (vacant < needed) return 0;
    int count = needed + (vacant < needed + spare ? 0 : spare);
    t = heap_open(cells, handle);
    heap_widen(cells, tags, handle, t.start + t.room + (is_element ? 0 : 2 * t.pairs), count);
    if (is_element) t.room += count;
    else t.pairs += count / 2;
    heap_close(cells, handle, t);
  }
  if (is_element) return t.start + (int)key;
  int at = t.start + t.room + 2 * pair;
  cells[at] = key;
  tags[at] = key_tag;
  return at + 1;
}
OUT_OF_LINE bool heap_put(i64 *cells, u8 *tags, u16 *roots, int handle, int key_tag, i64 key, int tag, i64 value) {
  int at = heap_find(cells, tags, handle, key_tag, key);
  if (!at && tag) at = heap_add(cells, tags, roots, handle, key_tag, key);
  if (!at) return !tag;
  int change = (tag != 0) - (tags[at] != 0);
  cells[at] = value;
  tags[at] = tag;
  HeapTable t = heap_open(cells, handle);
  t.keys += change;
  if (key_tag == HEAP_INTEGER && key > 0) {
    t.positives += change;
    if (!tag && key <= t.border) t.border = (int)key - 1;
    if (tag && key == t.border + 1) t.border++;
    while (t.border < t.positives && tags[heap_find(cells, tags, handle, HEAP_INTEGER, t.border + 1)]) t.border++;
  }
  heap_close(cells, handle, t);
  return true;
}
