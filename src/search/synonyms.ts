import { termsOf } from "./words.ts";

/** Words that people and tool authors use for the same thing. */
const GROUPS = `
get fetch retrieve read,search find lookup query,create generate make new build,write save store,delete remove erase,
edit update modify change,add insert append,run execute launch start,stop kill terminate,convert transform,
calculate compute calculator math,compare comparison diff difference,analyze analysis,summary summarize,validate verify check,
send post,navigate visit browse open,scrape crawl fetch,recommend suggest,list enumerate,copy duplicate,move rename,
directory folder,image picture photo,chart graph plot diagram visualization,presentation powerpoint pptx ppt slides,
spreadsheet excel xlsx sheet,word docx,documentation docs,webpage website url web,repository repo,information info details,
paper publication,news headlines,trending popular hot,latest recent current,stock ticker shares,price quote,
cryptocurrency crypto bitcoin,currency forex,route directions,place location,email mail,database db sql,
configuration config settings,dependency deps,vulnerability security,package library,statistics stats,transcript subtitles captions,
postgres postgresql,mongo mongodb`;

let related: Map<string, string[]> | undefined;

export function synonymsOf(term: string): string[] {
  if (!related) {
    related = new Map();
    for (const group of GROUPS.split(",")) {
      const terms = group.trim().split(" ").flatMap(termsOf);
      for (const each of terms)
        related.set(each, [...(related.get(each) ?? []), ...terms.filter((other) => other !== each)]);
    }
  }
  return related.get(term) ?? [];
}
