#include "gateway/link/messages.h"
