#ifndef RINGSIDE_FAR_ENDS_H
#define RINGSIDE_FAR_ENDS_H

void rs_adopt_far_ends(void);

#endif
