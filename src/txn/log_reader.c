/*
 * log_reader.c
 *	  Which of a log's records a command sees.
 *
 * Here the tail counts as the chunk after the last.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "txn/log_reader.h"
#include "txn/log_state.h"

struct OdpsLogReader
{
	const OdpsLog *log;

	/* It reads chunks and commands from the first of each pair up to the second. */
	int next_chunk;
	int end_chunk;
	CommandId first_command;
	CommandId end_command;

	/* The chunk being read; the cursor of "commands" counts records. */
	OdpsReader parser;
	StringInfoData records;
	StringInfoData commands;
};

static char *
resize(StringInfo buffer, int64 size)
{
	resetStringInfo(buffer);
	enlargeStringInfo(buffer, (int) size);
	buffer->len = (int) size;
	return buffer->data;
}

/* Sets "out" to the command of each record in a chunk. */
static void
load_commands(const OdpsLog *log, int number, StringInfo out)
{
	int64 count = number < log->nchunks ? log->chunks[number].tally.count : log->nentries;
	CommandId *commands = (CommandId *) resize(out, count * (int64) sizeof(CommandId));

	if (number < log->nchunks)
		odps_chunk_load_commands(&log->chunks[number], commands);
	else
		for (int i = 0; i < count; i++)
			commands[i] = log->entries[i].command;
}

int64
odps_log_count(const OdpsLog *log, CommandId command)
{
	StringInfoData commands;
	int64 count = 0;

	initStringInfo(&commands);
	for (int number = odps_log_first_live_chunk(log, command); number <= log->nchunks; number++)
	{
		load_commands(log, number, &commands);
		for (size_t i = 0; i < commands.len / sizeof(CommandId); i++)
			count += ((CommandId *) commands.data)[i] < command;
	}
	pfree(commands.data);
	return count;
}

OdpsLogReader *
odps_log_reader_create(void)
{
	OdpsLogReader *reader = palloc0(sizeof(OdpsLogReader));

	initStringInfo(&reader->records);
	initStringInfo(&reader->commands);
	return reader;
}

void
odps_log_reader_start(OdpsLogReader *reader, const OdpsLog *log, CommandId command)
{
	reader->log = log;
	reader->next_chunk = odps_log_first_live_chunk(log, command);
	reader->end_chunk = PG_INT32_MAX;
	reader->first_command = FirstCommandId;
	reader->end_command = command;
	reader->parser = (OdpsReader){.layout = log->layout};
	resetStringInfo(&reader->records);
}

void
odps_log_reader_start_unseen(OdpsLogReader *reader, const OdpsLog *log)
{
	const OdpsClearing *clearing = log->clearing;

	odps_log_reader_start(reader, log, InvalidCommandId);
	reader->next_chunk = clearing->earlier != NULL ? clearing->earlier->first_chunk : 0;
	reader->end_chunk = log->latest_command >= clearing->command ? clearing->first_chunk : 0;
	reader->first_command = clearing->command;
}

/*
 * The tail is copied too, since the log may grow while it is read.  It may also
 * shrink under a cursor, but only by records that the cursor cannot see.
 */
static bool
load_next_chunk(OdpsLogReader *reader)
{
	const OdpsLog *log = reader->log;
	int number = reader->next_chunk;

	CHECK_FOR_INTERRUPTS();
	if (number >= reader->end_chunk || number > log->nchunks)
		return false;

	load_commands(log, number, &reader->commands);
	if (number < log->nchunks)
		odps_chunk_load(&log->chunks[number], log->compression,
						resize(&reader->records, log->chunks[number].piece.raw_size));
	else
	{
		/* Once it is sealed, it must not be read again as chunks. */
		reader->end_chunk = number;
		if (log->nentries == 0)
			return false;
		memcpy(resize(&reader->records, log->tail.len), log->tail.data, log->tail.len);
	}
	reader->next_chunk++;
	return true;
}

CommandId
odps_log_reader_command(const OdpsLogReader *reader)
{
	return ((const CommandId *) reader->commands.data)[reader->commands.cursor - 1];
}

bool
odps_log_reader_next(OdpsLogReader *reader, OdpsField *fields)
{
	StringInfo records = &reader->records;

	while (records->cursor < records->len || load_next_chunk(reader))
	{
		CommandId command;

		if (odps_read_record(&reader->parser, records->data + records->cursor,
							 records->len - records->cursor, fields) != ODPS_READ_RECORD)
			odps_chunk_report_damage();
		records->cursor += (int) reader->parser.consumed;
		reader->commands.cursor++;

		command = odps_log_reader_command(reader);
		if (command >= reader->first_command && command < reader->end_command)
			return true;
	}
	return false;
}
