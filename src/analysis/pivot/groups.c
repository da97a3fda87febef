#include "analysis/pivot/groups.h"

#include "base/workers.h"

enum {
    LOOKAHEAD = 16 // rows between asking for memory and using it
};

struct worker {
    struct group_table table;
    struct selected_rows rows;
    uint32_t hashes[CHUNK_ROWS], groups[CHUNK_ROWS];
    int64_t raws[CHUNK_ROWS];
    int64_t *row_keys;     // row by row
    uint32_t *group_of_id; // of the keys' source; 0 until it is seen
};

struct job {
    struct groups *groups;
    const struct selection *selection;
    struct row_filter *focus;
    size_t key_count;
    const struct column *source; // a column of ids that decides every key, or NULL
    struct worker **workers;
    struct payload_values *values; // for each key, then for each tally
};

static uint32_t add_group(struct group_table *table, const int64_t *keys, int64_t first_row)
{
    array_push(&table->heads, (struct group_head){0, first_row});
    array_resize(&table->keys, table->heads.count * table->key_count);
    array_resize(&table->tallies, table->heads.count * table->tally_count);
    if (keys)
        memcpy(&table->keys.items[table->keys.count - table->key_count], keys,
               table->key_count * sizeof *keys);
    return (uint32_t)table->heads.count - 1;
}

static struct group_table group_table_create(size_t key_count, size_t tally_count)
{
    struct group_table table = {key_count, tally_count};
    add_group(&table, NULL, 0);
    return table;
}

static void group_table_free(struct group_table *table, const struct plan *plan)
{
    for (size_t t = 0; t < table->tally_count; t++)
        for (size_t i = t; i < table->tallies.count; i += table->tally_count)
            tally_free(&plan->tallies.items[t], &table->tallies.items[i]);
    array_free(&table->heads);
    array_free(&table->keys);
    array_free(&table->tallies);
    id_index_free(&table->index);
}

static inline uint32_t hash_keys(const int64_t *keys, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_u64(hash + (uint64_t)keys[i]);
    return (uint32_t)hash;
}

static inline uint32_t find_group(struct group_table *table, const int64_t *keys, uint32_t hash, int64_t row)
{
    size_t key_count = table->key_count;
    struct id_probe probe = id_index_probe(&table->index, hash);
    for (uint32_t group; (group = id_index_next(&table->index, &probe));) {
        const int64_t *theirs = &table->keys.items[group * key_count];
        int64_t difference = 0;
        for (size_t i = 0; i < key_count; i++)
            difference |= theirs[i] ^ keys[i];
        if (!difference)
            return group;
    }
    uint32_t group = add_group(table, keys, row);
    id_index_add(&table->index, hash, group);
    return group;
}

static bool is_payload(const struct term *term)
{
    return term->column->type == COLUMN_FIELDS;
}

static bool tally_needs_identity(const struct tally_type *type)
{
    if (type->kind == TALLY_COUNT)
        return type->term.kind == TERM_FIELD;
    return type->kind == TALLY_DISTINCT && (is_payload(&type->term) || term_is_stack(&type->term));
}

static void load_keys(struct job *job, struct worker *worker)
{
    size_t count = worker->rows.count;
    size_t key_count = job->key_count;
    for (size_t k = 0; k < key_count; k++) {
        const struct item *key = &job->groups->plan->keys.items[k];
        selection_read(job->selection, &worker->rows, key->term.column, worker->raws);
        item_apply_step(key, worker->raws, count);
        if (is_payload(&key->term))
            payload_values_identify(&job->values[k], &key->term, worker->raws, count);
        int64_t *keys = worker->row_keys + k;
        for (size_t i = 0; i < count; i++)
            keys[i * key_count] = worker->raws[i];
    }
    for (size_t i = 0; i < count; i++)
        worker->hashes[i] = hash_keys(&worker->row_keys[i * key_count], key_count);
}

static void assign_groups(struct job *job, struct worker *worker)
{
    const struct selected_rows *rows = &worker->rows;
    struct group_table *table = &worker->table;
    const struct chunk *chunk = &job->selection->table->chunks.items[rows->chunk];
    size_t count = rows->count;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count && table->index.slots)
            __builtin_prefetch(
                &table->index.slots[id_index_probe(&table->index, worker->hashes[i + LOOKAHEAD]).at]);
        uint32_t group = find_group(table, &worker->row_keys[i * table->key_count], worker->hashes[i],
                                    (int64_t)chunk->first_row + rows->places[i]);
        worker->groups[i] = group;
        table->heads.items[group].row_count++;
    }
}

static uint32_t find_group_of_id(struct job *job, struct worker *worker, int64_t id, int64_t row)
{
    int64_t *keys = worker->row_keys;
    for (size_t k = 0; k < job->key_count; k++) {
        const struct item *key = &job->groups->plan->keys.items[k];
        keys[k] = id;
        table_derive(job->selection->table, key->term.column, &keys[k], 1);
        item_apply_step(key, &keys[k], 1);
    }
    return find_group(&worker->table, keys, hash_keys(keys, job->key_count), row);
}

// The keys are worked out once for each thread or stack, and not for each row.
static void assign_groups_by_id(struct job *job, struct worker *worker)
{
    const struct selected_rows *rows = &worker->rows;
    size_t first_row = job->selection->table->chunks.items[rows->chunk].first_row, count = rows->count;
    selection_read(job->selection, rows, job->source, worker->raws);
    for (size_t i = 0; i < count; i++)
        worker->groups[i] = worker->group_of_id[worker->raws[i]];
    for (size_t i = 0; i < count; i++) {
        if (!worker->groups[i]) {
            uint32_t *known = &worker->group_of_id[worker->raws[i]];
            if (!*known)
                *known =
                    find_group_of_id(job, worker, worker->raws[i], (int64_t)(first_row + rows->places[i]));
            worker->groups[i] = *known;
        }
        worker->table.heads.items[worker->groups[i]].row_count++;
    }
}

static void load_tallied(struct job *job, struct worker *worker, size_t number)
{
    const struct tally_type *type = &job->groups->plan->tallies.items[number];
    selection_read(job->selection, &worker->rows, type->term.column, worker->raws);
    if (type->is_clipped)
        selection_clip(job->selection, &worker->rows, worker->raws);
    if (!tally_needs_identity(type))
        return;
    if (is_payload(&type->term)) {
        payload_values_identify(&job->values[job->key_count + number], &type->term, worker->raws,
                                worker->rows.count);
        return;
    }
    for (size_t i = 0; i < worker->rows.count; i++)
        worker->raws[i] =
            stack_paths_identify(&job->groups->paths, type->term.table->trace, (stack_id)worker->raws[i]);
}

// Shares are of all the selected rows, in focus or not.
static void add_to_totals(struct job *job, struct worker *worker)
{
    worker->table.heads.items[0].row_count += (int64_t)worker->rows.count;
    for (size_t t = 0; t < worker->table.tally_count; t++) {
        const struct tally_type *type = &job->groups->plan->tallies.items[t];
        if (type->kind != TALLY_SUM)
            continue;
        load_tallied(job, worker, t);
        tally_add_to_sum(type, &worker->table.tallies.items[t], worker->raws, worker->rows.count);
    }
}

static void group_chunk(void *context, size_t chunk, size_t worker_number)
{
    struct job *job = context;
    struct worker *worker = job->workers[worker_number];
    if (!selection_load(job->selection, chunk, &worker->rows))
        return;
    if (job->focus)
        add_to_totals(job, worker);
    if (job->focus && !selection_narrow(job->selection, job->focus, &worker->rows))
        return;
    if (job->source) {
        assign_groups_by_id(job, worker);
    } else {
        load_keys(job, worker);
        assign_groups(job, worker);
    }
    const struct column *loaded = NULL;
    for (size_t t = 0; t < worker->table.tally_count; t++) {
        const struct tally_type *type = &job->groups->plan->tallies.items[t];
        bool changes_raws = type->is_clipped || tally_needs_identity(type);
        if (changes_raws || loaded != type->term.column)
            load_tallied(job, worker, t);
        loaded = changes_raws ? NULL : type->term.column;
        tallies_add(type, worker->table.tallies.items + t, worker->table.tally_count, worker->groups,
                    worker->raws, worker->rows.count);
    }
}

// Stacks are told apart by id in the pass over the rows, and by their frames only here, once for each group.
static void merge_table(struct groups *groups, struct group_table *from)
{
    const struct plan *plan = groups->plan;
    struct group_table *into = &groups->table;
    for (size_t g = 0; g < from->heads.count; g++) {
        int64_t *keys = &from->keys.items[g * from->key_count];
        for (size_t k = 0; k < from->key_count; k++)
            if (term_is_stack(&plan->keys.items[k].term))
                keys[k] = stack_paths_identify(&groups->paths, plan->table->trace, (stack_id)keys[k]);
        struct group_head head = from->heads.items[g];
        uint32_t group = g ? find_group(into, keys, hash_keys(keys, from->key_count), head.first_row) : 0;
        into->heads.items[group].row_count += head.row_count;
        into->heads.items[group].first_row = MIN(into->heads.items[group].first_row, head.first_row);
        for (size_t t = 0; t < from->tally_count; t++) {
            struct tally *tally = &from->tallies.items[g * from->tally_count + t];
            tally_merge(&plan->tallies.items[t], &group_tallies(groups, group)[t], tally);
            tally_free(&plan->tallies.items[t], tally);
        }
    }
}

// With no focus, every selected row is in a group.
static void add_groups_to_totals(struct groups *groups)
{
    const struct plan *plan = groups->plan;
    for (uint32_t group = 1; group < groups->table.heads.count; group++) {
        groups->table.heads.items[0].row_count += groups->table.heads.items[group].row_count;
        for (size_t t = 0; t < plan->tallies.count; t++)
            if (plan->tallies.items[t].kind == TALLY_SUM)
                tally_merge(&plan->tallies.items[t], &group_tallies(groups, 0)[t],
                            &group_tallies(groups, group)[t]);
    }
}

static void find_totals(struct groups *groups)
{
    const struct plan *plan = groups->plan;
    groups->row_count = groups->table.heads.items[0].row_count;
    groups->totals = xcalloc(plan->tallies.count, sizeof *groups->totals);
    for (size_t t = 0; t < plan->tallies.count; t++)
        if (plan->tallies.items[t].kind == TALLY_SUM)
            groups->totals[t] = tally_sum(&plan->tallies.items[t], &group_tallies(groups, 0)[t]);
}

// The tables that identify values are shared, so a pass that needs them runs on one thread.
static size_t choose_worker_count(const struct plan *plan, size_t key_count)
{
    for (size_t k = 0; k < key_count; k++)
        if (is_payload(&plan->keys.items[k].term))
            return 1;
    ARRAY_EACH (type, &plan->tallies)
        if (tally_needs_identity(type))
            return 1;
    return MAX(MIN(workers_available(), plan->table->chunks.count), 1);
}

static const struct column *find_source(const struct plan *plan, size_t key_count)
{
    if (!key_count)
        return NULL;
    const struct column *first = plan->keys.items[0].term.column;
    for (size_t k = 1; k < key_count; k++)
        if (plan->keys.items[k].term.column->slot != first->slot)
            return NULL;
    return table_count_ids(plan->table, first) ? plan->table->slots.items[first->slot] : NULL;
}

bool groups_build(struct groups *groups, const struct plan *plan, const struct selection *selection,
                  size_t key_count, struct row_filter *focus, struct error *err)
{
    size_t tally_count = plan->tallies.count;
    size_t worker_count = choose_worker_count(plan, key_count);
    *groups = (struct groups){plan, group_table_create(key_count, tally_count)};
    struct job job = {groups, selection, focus, key_count, find_source(plan, key_count)};
    job.workers = (struct worker **)xcalloc(worker_count, sizeof *job.workers);
    job.values = xcalloc(key_count + tally_count, sizeof *job.values);
    for (size_t i = 0; i < worker_count; i++) {
        job.workers[i] = xmalloc(sizeof **job.workers);
        job.workers[i]->table = group_table_create(key_count, tally_count);
        job.workers[i]->row_keys = xcalloc(CHUNK_ROWS * key_count, sizeof(int64_t));
        job.workers[i]->group_of_id =
            xcalloc(job.source ? table_count_ids(plan->table, job.source) : 0, sizeof(uint32_t));
    }

    workers_run(worker_count, plan->table->chunks.count, group_chunk, &job);
    bool ok = selection_check(selection, err);
    for (size_t i = 0; i < worker_count; i++) {
        if (ok)
            merge_table(groups, &job.workers[i]->table);
        group_table_free(&job.workers[i]->table, plan);
        free(job.workers[i]->row_keys);
        free(job.workers[i]->group_of_id);
        free(job.workers[i]);
    }
    for (size_t i = 0; i < key_count + tally_count; i++)
        payload_values_free(&job.values[i]);
    free(job.values);
    free((void *)job.workers);

    if (key_count == 0 && groups_count(groups) == 0) // the total of no rows is still a row
        add_group(&groups->table, NULL, 0);
    if (!focus)
        add_groups_to_totals(groups);
    find_totals(groups);
    return ok;
}

void groups_free(struct groups *groups)
{
    group_table_free(&groups->table, groups->plan);
    stack_paths_free(&groups->paths);
    free(groups->totals);
}

struct value groups_measure(const struct groups *groups, const struct item *measure, int64_t row_count,
                            const struct tally *tallies, struct arena *arena)
{
    if (item_counts_rows(measure) && measure->aggregate == AGGREGATE_COUNT)
        return INTEGER_VALUE(row_count);
    if (item_counts_rows(measure))
        return groups->row_count ? REAL_VALUE(100.0 * (double)row_count / (double)groups->row_count)
                                 : NULL_VALUE;
    const struct tally_type *type = &groups->plan->tallies.items[measure->tally];
    const struct tally *tally = &tallies[measure->tally];
    if (measure->aggregate != AGGREGATE_SHARE)
        return tally_value(type, tally, measure, arena);
    double total = groups->totals[measure->tally];
    return total != 0 && tally->count ? REAL_VALUE(100 * tally_sum(type, tally) / total) : NULL_VALUE;
}
