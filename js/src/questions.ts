// The view of each question, by the `_question` of its widget in Python.

import { importance } from "./importance";
import { selection } from "./selection";

export const questions = { importance, selection };
