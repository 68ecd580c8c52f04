// The ledger of writes to captured tables, as compiler/atlas.h lays it out. Entries are numbered from 1.
// Each element chains its own from buckets in its private memory.

// [ledger_open]
FUNCTION void ledger_open(u32 *buckets, int mask) {
  for (int i = 0; i <= mask; i++) buckets[i] = 0;
}

// [ledger_entry]
FUNCTION GLOBAL i64 *ledger_entry(GLOBAL i64 *ledger, i64 number) { return ledger + ledger[2] + 4 * (number - 1); }

// [ledger_bucket]
FUNCTION u32 *ledger_bucket(u32 *buckets, int mask, i64 header, i64 key) {
  return buckets + (((u32)key + (u32)(header >> 16) * 37u + (u32)(header >> 48) * 101u + (u32)(key >> 8)) & mask);
}

// [ledger_search]
FUNCTION u32 ledger_search(GLOBAL i64 *ledger, u32 number, i64 header, i64 key, bool goes_on) {
  while (number) {
    GLOBAL i64 *entry = ledger_entry(ledger, number);
    if (entry[1] == key && entry[0] >> 16 == header >> 16) break;
    number = goes_on ? (u32)entry[3] : 0;
  }
  return number;
}

// [ledger_find]
FUNCTION i64 ledger_find(GLOBAL i64 *ledger, u32 *buckets, int mask, i64 header, i64 key) {
  return ledger_search(ledger, *ledger_bucket(buckets, mask, header, key), header, key, true);
}

// [ledger_put]
FUNCTION i64 ledger_put(GLOBAL i64 *ledger, u32 *buckets, int mask, i64 header, i64 key, i64 bits, i64 element,
                        int search) {
  u32 *bucket = ledger_bucket(buckets, mask, header, key);
  u32 number = search ? ledger_search(ledger, *bucket, header, key, search > 1) : 0;
  if (!number) {
    number = add_to_count((GLOBAL u32 *)ledger, 1) + 1;
    if (number > ledger[1]) return 0;
    ledger_entry(ledger, number)[1] = key;
    ledger_entry(ledger, number)[3] = element << 32 | *bucket;
    if (search) *bucket = number;
  }
  ledger_entry(ledger, number)[0] = header;
  ledger_entry(ledger, number)[2] = bits;
  return number;
}

// [ledger_mark]
FUNCTION void ledger_mark(GLOBAL i64 *ledger, i64 mark, i64 element) {
  raise_count((GLOBAL u32 *)(ledger + 3) + mark, (u32)element + 1);
}

// [ledger_claim]
// As a mark, but past every thread's number once two have read the cell.
FUNCTION void ledger_claim(GLOBAL i64 *ledger, i64 mark, i64 thread) {
  GLOBAL u32 *reader = (GLOBAL u32 *)(ledger + 3) + mark;
  if (!claim_site(reader, (u32)thread + 1) && peek_count(reader) != thread + 1) raise_count(reader, 0x7fffffff);
}

// [ledger_length]
FUNCTION i64 ledger_length(GLOBAL i64 *ledger, u32 *buckets, int mask, i64 header, i64 length) {
  i64 number;
  while ((number = ledger_find(ledger, buckets, mask, header, length + 1)) && (u16)*ledger_entry(ledger, number)) length++;
  while (length > 0 && (number = ledger_find(ledger, buckets, mask, header, length)) && !(u16)*ledger_entry(ledger, number)) length--;
  return length;
}

// [claim_key]
FUNCTION bool claim_key(GLOBAL u32 *claims, u32 claim) {
  u32 made = *claims;
  return ((made & claim ? made : set_bits(claims, claim)) & ~claim) == 0;
}
