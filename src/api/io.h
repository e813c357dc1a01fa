/* What other parts of the API need of the frames that a caller pushes. */
#ifndef FWR_API_IO_H
#define FWR_API_IO_H

#include <frameweir/io.h>

/* Fails unless the frame is borrowed, from the pipeline that has that stage. */
fwr_status fwr_frame_check_stage(const fwr_frame *frame, const fwr_port *stage);

#endif
