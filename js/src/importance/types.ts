// The shared types, with the bar chart's state.

import type { Part as AnyPart } from "../dom";
import type { Kernel as AnyKernel } from "../kernel";
import type { BarContent } from "../messages";

export type Kernel = AnyKernel<BarContent>;
export type Part = AnyPart<BarContent>;
