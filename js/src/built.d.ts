// Filled in by build.js.
declare const CHARTS: Record<string, import("vega").Spec>;
declare const STYLE: string;
