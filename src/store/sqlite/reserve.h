/* Disk space set aside for the day that something else fills the disk. Writer thread. */
#pragma once

#include "files.h"

/* Gives the space up if writes fail for lack of it, and takes it again once there is room. */
void reserve_adjust(struct files *files, bool writes_fail);
