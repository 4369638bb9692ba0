/*
 * clock.c
 *		Decides which time counts against the service.
 */
#include "postgres.h"

#include "portability/instr_time.h"

#include "client/clock.h"

/* A longer gap between two looks at the sockets was our absence, not the peer's silence. */
#define MAX_ATTENDED_GAP_MS 250

int64
odps_now_ms(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MILLISEC(now);
}

int64
odps_attended_ms(void)
{
	static int64 attended_ms;
	static int64 looked_ms;
	int64 now_ms = odps_now_ms();

	attended_ms += Min(now_ms - looked_ms, MAX_ATTENDED_GAP_MS);
	looked_ms = now_ms;
	return attended_ms;
}

int64
odps_absent_ms(void)
{
	int64 attended_ms = odps_attended_ms();

	return odps_now_ms() - attended_ms;
}
