// Reads a game's compiled predictors, and checks all that the interpreter relies on. Nothing in a
// program is trusted. docs/bytecode.md specifies it.

import { TickwrightError } from "./errors.js";
import { decodeMessage } from "./protobuf.js";

/** @import { Program, Schema } from "./descriptors.js" */
/** A match's options by name. @typedef {Record<string, number | bigint | string>} Options */

const VERSION = 1;
const MAX_PROGRAM_BYTES = 1 << 20;
export const MAX_INSTRUCTIONS = 1 << 15;
export const MAX_REGISTERS = 1 << 16;
const MAX_NAMES = 4096;
const WORDS_PER_INSTRUCTION = 4;
const WORDS_PER_LINE = 3;
const FINAL_FAULTS = ["version", "damaged", "endless"];

const UNARY = ["write", "read", "unused"];
const BINARY = ["write", "read", "read"];
const BRANCH = ["target", "read", "read"];

/** What each instruction's operands refer to, in order of opcode. */
const OPERANDS = Object.entries({
  STOP: ["unused", "unused", "unused"],
  FAIL: ["unused", "unused", "unused"],
  MOVE: UNARY,
  ADD: BINARY,
  SUBTRACT: BINARY,
  MULTIPLY: BINARY,
  DIVIDE: BINARY,
  MODULO: BINARY,
  AND: BINARY,
  OR: BINARY,
  XOR: BINARY,
  SHIFT_LEFT: BINARY,
  SHIFT_RIGHT: BINARY,
  MIN: BINARY,
  MAX: BINARY,
  ABS: UNARY,
  SQRT: UNARY,
  JUMP: ["target", "unused", "unused"],
  JUMP_IF_EQUAL: BRANCH,
  JUMP_IF_NOT_EQUAL: BRANCH,
  JUMP_IF_LESS: BRANCH,
  JUMP_IF_NOT_LESS: BRANCH,
  TICK: ["write", "unused", "unused"],
  SEAT: ["write", "unused", "unused"],
  INPUT: ["write", "unused", "input"],
  OPTION: ["write", "unused", "option"],
  COUNT: ["write", "unused", "table"],
  FIND: ["write", "read", "table"],
  LOAD: ["write", "read", "column"],
  STORE: ["read", "read", "column"],
  MARK_JUMP: ["unused", "read", "table"],
  PICK: ["write", "read", "array"],
  SEARCH: ["write", "read", "array"],
});

/** Each opcode's name, by its number. */
export const OPCODES = OPERANDS.map(([name]) => name);

/** A program that was refused or stopped. Its `code` is PREDICTION_FAILED. */
export class PredictionError extends TickwrightError {
  /** @param {string} fault @param {string} message */
  constructor(fault, message) {
    super("PREDICTION_FAILED", message);
    /** One of the faults that docs/bytecode.md lists, such as "version" or "overflow". */
    this.fault = fault;
    /** Whether prediction is given up. Any other fault costs only the tick that met it. */
    this.isFinal = FINAL_FAULTS.includes(fault);
  }
}

/** Refuse a program as damaged unless something holds. @param {unknown} holds @param {string} otherwise */
function need(holds, otherwise) {
  if (!holds) throw new PredictionError("damaged", `the program is damaged: ${otherwise}`);
}

/**
 * Decode and check a schema's program. Throws a PredictionError if it is damaged, is of another
 * version, or names something that the schema or the options lack.
 * @param {Schema} schema @param {Options} options
 * @returns {Program}
 */
export function readProgram(schema, options) {
  const program = decode(schema.predictor);
  if (program.version !== VERSION) {
    const why = `the program is of version ${program.version}, not ${VERSION}`;
    throw new PredictionError("version", why);
  }
  const count = program.code.length / WORDS_PER_INSTRUCTION;
  need(
    Number.isInteger(count) && count >= 1 && count <= MAX_INSTRUCTIONS,
    "its code has a bad length",
  );
  need(
    program.constants.length <= program.registers && program.registers <= MAX_REGISTERS,
    "it has a bad number of registers",
  );
  const { arrays, tables, columns, inputs } = program;
  for (const list of [arrays, tables, columns, inputs, program.options])
    need(list.length <= MAX_NAMES, "one of its lists is too long");
  checkCode(program, count);
  checkNames(program, schema, options);
  return program;
}

/** The file and line that an instruction came from, or "". @param {Program} program @param {number} instruction */
export function placeOf({ files, lines }, instruction) {
  let place = "";
  for (let at = 0; at + WORDS_PER_LINE <= lines.length; at += WORDS_PER_LINE) {
    const [first, file, line] = lines.slice(at, at + WORDS_PER_LINE);
    if (first <= instruction && file < files.length) place = `${files[file]}, line ${line}`;
  }
  return place;
}

/** @param {Uint8Array} bytes @returns {Program} */
function decode(bytes) {
  need(bytes.length <= MAX_PROGRAM_BYTES, "it is too large");
  try {
    return decodeMessage("Program", bytes);
  } catch {
    throw new PredictionError("damaged", "the program is damaged: it cannot be decoded");
  }
}

/** @param {Program} program @param {number} count */
function checkCode(program, count) {
  /** @type {Record<string, [from: number, below: number]>} */
  const allowed = {
    unused: [0, 1],
    read: [0, program.registers],
    write: [program.constants.length, program.registers],
    target: [0, count],
    table: [0, program.tables.length],
    column: [0, program.columns.length],
    input: [0, program.inputs.length],
    option: [0, program.options.length],
    array: [0, program.arrays.length],
  };
  const ascending = program.arrays.map(({ values }) =>
    values.every((value, place) => place === 0 || values[place - 1] < value),
  );
  let name = "";
  for (let number = 0; number < count; number++) {
    const start = number * WORDS_PER_INSTRUCTION;
    const [op, ...operands] = program.code.slice(start, start + WORDS_PER_INSTRUCTION);
    need(op < OPERANDS.length, `instruction ${number} has no such opcode`);
    name = OPCODES[op];
    OPERANDS[op][1].forEach((kind, place) => {
      const [from, below] = allowed[kind];
      const fits = operands[place] >= from && operands[place] < below;
      need(fits, `instruction ${number} has a bad operand`);
    });
    if (name === "STORE")
      need(program.columns[operands[2]].name !== "id", `instruction ${number} writes an id`);
    if (name === "SEARCH")
      need(ascending[operands[2]], `instruction ${number} searches an unsorted array`);
  }
  need(["STOP", "FAIL", "JUMP"].includes(name), "its code runs past its end");
}

/** @param {Program} program @param {Schema} schema @param {Options} options */
function checkNames(program, schema, options) {
  const tables = program.tables.map((name) => {
    const table = schema.tables.find((each) => each.name === name);
    need(table, `there is no table ${name}`);
    return table;
  });
  const listed = new Set();
  for (const { table, name, scratch } of program.columns) {
    need(table < tables.length, "a column has no table");
    const isSent = tables[table]?.columns.some(
      (each) => each.name === name && !each.text_bytes && !each.text_part,
    );
    need(scratch || isSent || name === "id", `there is no column ${name}`);
    listed.add(JSON.stringify([program.tables[table], name]));
  }
  need(listed.size === program.columns.length, "a column is listed twice");
  for (const name of program.inputs) {
    const isField = schema.input.some((each) => each.name === name);
    need(isField, `there is no input ${name}`);
  }
  for (const { name, choices } of program.options) {
    const value = options[name];
    const isChoice = typeof value === "string" && choices.includes(value);
    if (choices.length) need(isChoice, `option ${name} has no known choice`);
    else need(["number", "bigint"].includes(typeof value), `there is no numeric option ${name}`);
  }
}
