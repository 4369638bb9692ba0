/*
 * source.c
 *	  Decides what a scan reads, and refuses reads that would be a surprise bill.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"

#include "client/download_stream.h"
#include "scan/source.h"
#include "scan/spec.h"
#include "table/partition.h"
#include "table/prune.h"
#include "txn/overlay.h"

/* A widened job this small costs next to nothing, so it need not count as a full scan. */
#define SMALL_WIDENED_BYTES (INT64CONST(1) << 30)

void
odps_source_select(OdpsSource *source)
{
	OdpsTable *table = source->table;
	List *prefix;
	List *listing;

	odps_table_bind(table, false);
	source->whole = source->conditions == NIL && table->fixed_keys == NIL;
	if (table->info->schema.npartition_keys == 0)
	{
		OdpsPartition *all = odps_partition_unlisted(NULL);

		if (source->conditions != NIL)
			odps_table_changed(table);
		all->size = table->info->size;
		all->rows = table->info->rows;
		source->partitions = list_make1(all);
		return;
	}
	prefix = odps_prune_prefix(table, source->conditions, source->parent);
	listing = odps_memo_listing(source->memo, table, prefix);
	source->listed = list_length(listing);
	source->narrowed = list_length(prefix) > list_length(table->fixed_keys);
	source->partitions = odps_prune(table, listing, source->conditions, source->parent);
}

static bool
has_prefix(char *const *values, List *prefix)
{
	ListCell *cell;

	foreach(cell, prefix)
	{
		if (strcmp(values[foreach_current_index(cell)], lfirst(cell)) != 0)
			return false;
	}
	return true;
}

List *
odps_source_covered(const OdpsSource *source, List *partitions)
{
	List *candidates = NIL;
	List *covered = NIL;
	ListCell *cell;

	foreach(cell, partitions)
	{
		if (has_prefix(lfirst(cell), source->table->fixed_keys))
			candidates = lappend(candidates, odps_partition_unlisted(lfirst(cell)));
	}
	foreach(cell, odps_prune(source->table, candidates, source->conditions, source->parent))
		covered = lappend(covered, ((OdpsPartition *) lfirst(cell))->values);
	return covered;
}

List *
odps_source_unlisted(const OdpsSource *source, List *partitions)
{
	OdpsPartition **sorted = odps_partitions_sorted(source->table, source->partitions);
	List *unlisted = NIL;
	ListCell *cell;

	foreach(cell, partitions)
	{
		OdpsPartition *partition = odps_partition_unlisted(lfirst(cell));

		if (bsearch_arg(&partition, sorted, list_length(source->partitions),
						sizeof(OdpsPartition *), odps_partition_compare, source->table) == NULL)
			unlisted = lappend(unlisted, partition);
	}
	return unlisted;
}

int64
odps_source_size(const OdpsSource *source)
{
	int64 size = 0;
	int unknown = 0;
	ListCell *cell;

	foreach(cell, source->partitions)
	{
		const OdpsPartition *partition = lfirst(cell);

		if (partition->size < 0)
			unknown++;
		else if (pg_add_s64_overflow(size, partition->size, &size))
			return PG_INT64_MAX;
	}
	if (unknown == 0)
		return size;

	/* What a listing does not tell is taken to be its share of the table. */
	if (source->table->info->size < 0 || source->narrowed || source->table->fixed_keys != NIL)
		return size > 0 ? size : -1;
	return Max(size, source->table->info->size / Max(source->listed, 1) *
						 list_length(source->partitions));
}

int64
odps_source_rows(const OdpsSource *source)
{
	int64 rows = 0;
	ListCell *cell;

	foreach(cell, source->partitions)
	{
		const OdpsPartition *partition = lfirst(cell);

		if (partition->rows < 0 || pg_add_s64_overflow(rows, partition->rows, &rows))
			return -1;
	}
	return rows;
}

static char *
pretty_size(int64 bytes)
{
	if (bytes < 0)
		return "an unknown size";
	return TextDatumGetCString(DirectFunctionCall1(pg_size_pretty, Int64GetDatum(bytes)));
}

static bool
full_scan_allowed(const OdpsTable *table)
{
	if (table->info->schema.npartition_keys == 0 || table->fixed_keys != NIL)
		return true;
	if (table->options->allow_full_scan == ODPS_CHOICE_PROJECT)
		return odps_project_info(table->client, table->name.project)->allow_full_scan;
	return table->options->allow_full_scan == ODPS_CHOICE_YES;
}

bool
odps_guards_allow_whole(const OdpsTable *table)
{
	return full_scan_allowed(table) && table->info->size <= table->options->max_scan_size;
}

void
odps_source_guard(const OdpsSource *source)
{
	const OdpsTable *table = source->table;
	const OdpsSchema *schema = &table->info->schema;
	int64 size = odps_source_size(source);
	bool exempt =
		source->unguarded || (source->widened && size >= 0 && size <= SMALL_WIDENED_BYTES);

	if (source->conditions == NIL && !exempt && !full_scan_allowed(table))
		ereport(
			ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("allow_full_scan forbids reading every partition of MaxCompute table %s (%s)",
				   table->label, pretty_size(size)),
			source->widened
				? errdetail(
					  "A condition whose value changes for each outer row does not count, since it "
					  "would take a job for each.")
				: errdetail_plural(
					  "The table has %d partition, and the statement has no condition on it.",
					  "The table has %d partitions, and the statement has no condition on them.",
					  source->listed, source->listed),
			errhint("Add a condition on %s, or set the option allow_full_scan to 'true'.",
					odps_column_names(schema->partition_keys, schema->npartition_keys)));
	if (size > table->options->max_scan_size)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("reading %s of MaxCompute table %s exceeds max_scan_size (%s)",
					   pretty_size(size), table->label, pretty_size(table->options->max_scan_size)),
				errhint("Read fewer partitions, or raise the option max_scan_size."));
}

void
odps_source_check_view(const OdpsSource *source)
{
	if (source->table->info->view_text != NULL)
		odps_overlay_check_sql(source->table->info->view_text);
}

const char *
odps_source_needs_job(const OdpsSource *source, bool bare_limit)
{
	const OdpsTable *table = source->table;
	const char *reason = odps_table_needs_job(table);
	ListCell *cell;

	if (reason != NULL)
		return reason;
	if (list_length(source->partitions) > ODPS_MAX_DOWNLOAD_PARTITIONS && !bare_limit &&
		table->options->pushdown != ODPS_PUSHDOWN_NEVER)
		return "a session for each partition would pass the service's rate limit";
	foreach(cell, source->partitions)
	{
		for (int key = 0; key < table->info->schema.npartition_keys; key++)
		{
			if (!odps_tunnel_can_address(((OdpsPartition *) lfirst(cell))->values[key]))
				return "the Tunnel cannot name one of the partitions";
		}
	}
	return NULL;
}

List *
odps_source_slices(const OdpsSource *source)
{
	List *slices = NIL;
	ListCell *cell;

	foreach(cell, source->partitions)
	{
		char **values = ((OdpsPartition *) lfirst(cell))->values;

		slices =
			lappend(slices, odps_slice_whole(odps_memo_session(source->memo, source->table, values),
											 values));
	}
	return slices;
}
