// The same lists as the command line's. A test keeps them equal.

const set = (text) => new Set(text.trim().split(/\s+/));

export const MEDIA = set(`
  3g2 3ga 3gp aac ac3 aif aifc aiff alaw amr ape asf au avi awb caf dss ds2 dts eac3 ffconcat flac flv g722 g729
  gsm m2ts m3u m3u8 m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts oga ogg ogv opus pcm pls ra rf64 rm
  snd spx ulaw vob voc vox w64 wav weba webm wma wmv wv`);

export const NOTES = set(`
  csv doc docx gif htm html ini jpeg jpg json jsonl log md odt pdf png rtf rttm srt tsv txt vtt xls xlsx xml
  yaml yml`);

export const LANGUAGES = set(`
  af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy
  id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa
  sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh`);
