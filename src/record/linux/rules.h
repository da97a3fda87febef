// Compiles a file's unwind rules when a stack first needs them, and publishes them to BPF. The rows lie in
// a few large chunks that both sides read; when those are full the oldest is dropped, and what it held is
// compiled again on demand. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_RULES_H
#define CULPRIT_RECORD_LINUX_RULES_H

#include "record/linux/code_files.h"
#include "record/linux/perf_rings.h"
#include "record/linux/probes.h"

struct rule_chunk {
    struct unwind_row *rows; // NULL if the chunk is not in use
    size_t count, capacity;
};

struct rules {
    struct probes *probes; // NULL without BPF, when each file's table is on the heap
    struct perf_rings *perf;
    struct code_files *files;
    struct rule_chunk chunks[RULE_CHUNKS];
    uint32_t newest_chunk;
};

// Sets file->table, which may be empty. Another file's may go to make room.
void rules_load(struct rules *rules, struct code_file *file);

// BPF met `key` where the recorder knows `file` to be mapped. False if that is not the file's key.
bool rules_answer(struct rules *rules, struct code_file *file, const struct file_key *key);

// Before the file is removed.
void rules_unload(struct rules *rules, struct code_file *file);

// Before the files are freed. Accepts a zeroed struct.
void rules_free(struct rules *rules);

#endif
