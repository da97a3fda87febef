#include "record/linux/rules.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "record/linux/ring_minder.h"
#include "unwind/module.h"

enum {
    FIRST_CHUNK_ROWS = 2 * MIB / sizeof(struct unwind_row),
    CHUNK_ROWS_USUALLY = 8 * MIB / sizeof(struct unwind_row),
    ROWS_IN_ALL = 96 * MIB / sizeof(struct unwind_row),
    KEYS_PER_FILE = 8, // a JIT's file gets a new key with each write
};

void rules_unload(struct rules *rules, struct code_file *file)
{
    ARRAY_EACH (key, &file->keys)
        probes_set_file(rules->probes, key, NULL);
    array_free(&file->keys);
    if (file->published.row_count == 0)
        unwind_table_free(&file->table);
    file->table = (struct unwind_table){0};
    file->published = (struct file_rules){0};
    file->has_rules = false;
}

static void unmap_chunk(struct rule_chunk *chunk)
{
    if (chunk->rows)
        munmap(chunk->rows, chunk->capacity * sizeof *chunk->rows);
    *chunk = (struct rule_chunk){0};
}

static void drop_chunk(struct rules *rules, uint32_t index)
{
    if (!rules->chunks[index].rows)
        return;
    struct map_entry entry;
    for (size_t at = 0; map_next(&rules->files->by_id, &at, &entry);) {
        struct code_file *file = (struct code_file *)(uintptr_t)entry.value;
        if (file->published.row_count > 0 && file->published.chunk == index)
            rules_unload(rules, file);
    }
    probes_settings(rules->probes)->rules_epoch++;
    probes_set_chunk(rules->probes, index, -1); // returns once no program is reading it
    unmap_chunk(&rules->chunks[index]);
}

static size_t rows_held(const struct rules *rules)
{
    size_t rows = 0;
    for (size_t i = 0; i < RULE_CHUNKS; i++)
        rows += rules->chunks[i].capacity;
    return rows;
}

static bool map_chunk(struct rules *rules, uint32_t index, size_t capacity)
{
    struct bpf_map_create_opts options = {.sz = sizeof options,
                                          .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP};
    int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "culprit_rules", sizeof(uint32_t), sizeof(struct unwind_row),
                            (uint32_t)capacity, &options);
    if (fd < 0)
        return false;
    void *rows = mmap(NULL, capacity * sizeof(struct unwind_row), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (rows != MAP_FAILED)
        rules->chunks[index] = (struct rule_chunk){.rows = rows, .capacity = capacity};
    bool ok = rows != MAP_FAILED && probes_set_chunk(rules->probes, index, fd);
    if (!ok)
        unmap_chunk(&rules->chunks[index]);
    close(fd);
    return ok;
}

// Chunk 0 is small, so that a short recording starts quickly, and permanent, because it holds the vDSO.
static uint32_t chunk_after(uint32_t index)
{
    return index % (RULE_CHUNKS - 1) + 1;
}

// Sets `index` to a chunk with room for `count` rows.
static bool find_room(struct rules *rules, size_t count, uint32_t *index)
{
    if (!rules->chunks[0].rows && !map_chunk(rules, 0, FIRST_CHUNK_ROWS))
        return false;
    for (*index = 0; *index < RULE_CHUNKS; ++*index)
        if (rules->chunks[*index].capacity - rules->chunks[*index].count >= count)
            return true;
    size_t capacity = MAX(count, (size_t)CHUNK_ROWS_USUALLY);
    *index = rules->newest_chunk = chunk_after(rules->newest_chunk);
    drop_chunk(rules, *index);
    for (uint32_t oldest = chunk_after(*index); oldest != *index && rows_held(rules) + capacity > ROWS_IN_ALL;
         oldest = chunk_after(oldest))
        drop_chunk(rules, oldest);
    return map_chunk(rules, *index, capacity);
}

// On failure the table stays on the heap, and BPF leaves the file's stacks to the recorder.
static bool move_to_chunk(struct rules *rules, struct code_file *file)
{
    size_t count = file->table.count;
    file->published = (struct file_rules){.id = file->is_jit ? 0 : file->id};
    if (count == 0)
        return true;
    if (!find_room(rules, count, &file->published.chunk))
        return false;
    struct rule_chunk *chunk = &rules->chunks[file->published.chunk];
    struct unwind_row *rows = memcpy(chunk->rows + chunk->count, file->table.rows, count * sizeof *rows);
    file->published.first_row = (uint32_t)chunk->count;
    file->published.row_count = (uint32_t)count;
    chunk->count += count;
    unwind_table_free(&file->table);
    file->table = (struct unwind_table){rows, count};
    return true;
}

static bool has_key(const struct code_file *file, const struct file_key *key)
{
    ARRAY_EACH (known, &file->keys)
        if (memcmp(known, key, sizeof *key) == 0)
            return true;
    return false;
}

static void publish_key(struct rules *rules, struct code_file *file, const struct file_key *key)
{
    if (file->published.row_count != file->table.count)
        return;
    if (file->keys.count == KEYS_PER_FILE)
        probes_set_file(rules->probes, &file->keys.items[--file->keys.count], NULL);
    if (probes_set_file(rules->probes, key, &file->published))
        array_push(&file->keys, *key);
}

void rules_load(struct rules *rules, struct code_file *file)
{
    if (file->has_rules)
        return;
    file->has_rules = true;
    bool is_readable = file->symbols && code_file_is_unchanged(file);
    if (is_readable) { // with no table, the frame pointer is followed
        struct ring_minder *minder = rules->probes ? NULL : ring_minder_start(rules->perf);
        unwind_table_for_program(&(struct program){elf_symbols_image(file->symbols), file->symbols},
                                 &file->table);
        ring_minder_stop(minder);
        elf_image_release_pages(elf_symbols_image(file->symbols));
    }
    bool is_moved = rules->probes && move_to_chunk(rules, file);
    malloc_trim(0); // compiling a large file leaves tens of MB free in the heap
    if (!is_moved)
        return;
    struct file_key key;
    if (file == rules->files->vdso)
        probes_settings(rules->probes)->vdso = file->published;
    else if (is_readable && probes_identify_file(rules->probes, file->fd, &key))
        publish_key(rules, file, &key);
}

// An ELF file's key is checked, since a wrong one would misname its code in every process. A file that was
// out of reach gets none: the next process to map it may let us open it.
static bool is_key_of(struct rules *rules, const struct code_file *file, const struct file_key *key)
{
    struct file_key own;
    if (file->is_jit)
        return (uint32_t)key->inode == (uint32_t)file->inode;
    return file->fd >= 0 && code_file_is_unchanged(file) &&
           probes_identify_file(rules->probes, file->fd, &own) && memcmp(&own, key, sizeof own) == 0;
}

bool rules_answer(struct rules *rules, struct code_file *file, const struct file_key *key)
{
    rules_load(rules, file);
    if (has_key(file, key))
        return true;
    bool is_its_key = is_key_of(rules, file, key);
    if (is_its_key)
        publish_key(rules, file, key);
    return is_its_key;
}

void rules_free(struct rules *rules)
{
    struct map_entry entry;
    for (size_t at = 0; rules->files && map_next(&rules->files->by_id, &at, &entry);)
        rules_unload(rules, (struct code_file *)(uintptr_t)entry.value);
    for (size_t i = 0; i < RULE_CHUNKS; i++)
        unmap_chunk(&rules->chunks[i]);
}
